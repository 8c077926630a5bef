#!/bin/sh
echo "$MUSTER_NODE in $MUSTER_QUEUE" >/etc/started
