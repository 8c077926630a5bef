#!/bin/sh
echo "this is the $(cat /etc/edition) edition"
! grep -q broken /etc/edition
