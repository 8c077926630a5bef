# systemctl and journalctl. A unit that runs is a file in run/active; one named in run/broken does not start.
[ "$name" = systemctl ] || exit 0
etc=$ROOT/etc/systemd/system
wants=$etc/multi-user.target.wants

look() {
    unit=$1.service file=$etc/$1.service state=disabled
    [ -e "$file" ] || file=$ROOT/usr/lib/systemd/system/$unit
    if [ -c "$file" ]; then state=masked
    elif [ ! -e "$file" ]; then state=
    elif [ -L "$wants/$unit" ]; then state=enabled
    fi
}

usable() {
    [ -n "$state" ] || fail 5 "Unit $unit not found."
    [ "$state" != masked ] || fail 1 "Unit $unit is masked."
}

running() { [ -e "$ROOT/run/active/$unit" ]; }
stop() { ! running || rm "$ROOT/run/active/$unit"; }
booted() { [ -d "$ROOT/run/systemd/system" ] || fail 1 "System has not been booted with systemd"; }

case "$#:$*" in
*:"show --property=ActiveState,UnitFileState,NeedDaemonReload -- "?*)
    booted
    shift 3
    for each; do
        look "$each"
        running && active=active || active=inactive
        printf 'ActiveState=%s\nUnitFileState=%s\nNeedDaemonReload=no\n\n' "$active" "$state"
    done ;;
1:daemon-reload | "2:reset-failed "*) booted ;;
"3:is-active --quiet "*) booted; look "$3"; running || exit 3 ;;
"2:enable "*) look "$2"; usable; ln -sf "$file" "$wants/$unit" ;;
"2:disable "*) look "$2"; [ -n "$state" ] || usable; rm -f "$wants/$unit" ;;
"3:disable --now "*) booted; look "$3"; [ -n "$state" ] || usable; rm -f "$wants/$unit"; stop ;;
"2:start "* | "2:restart "*)
    booted; look "$2"; usable
    if [ -e "$ROOT/run/broken/$unit" ]; then stop; fail 1 "Job for $unit failed."; fi
    : >"$ROOT/run/active/$unit" ;;
"2:reload "*) booted; look "$2"; running || fail 1 "$unit is not active, cannot reload." ;;
"2:stop "*) booted; look "$2"; running || [ -n "$state" ] || usable; stop ;;
"2:mask "*) look "$2"; [ "$state" = masked ] || ln -s /dev/null "$etc/$unit" ;;
"2:unmask "*) look "$2"; [ "$state" != masked ] || rm "$etc/$unit" ;;
*) unknown "$@" ;;
esac
