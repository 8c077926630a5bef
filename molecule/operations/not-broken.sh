#!/bin/sh
! cat /var/tmp/broken 2>/dev/null
