#!/bin/sh
echo first >/etc/edition
