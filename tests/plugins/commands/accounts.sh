# groupadd, useradd, usermod and gpasswd, on etc/passwd, etc/group and etc/shadow.
cd "$ROOT/etc"

# field FILE NAME NUMBER sets $value, and fails if there is no such row.
field() {
    while IFS=: read -r f1 f2 f3 f4 rest; do
        if [ "$f1" = "$2" ]; then eval "value=\$f$3"; return; fi
    done <"$1"
    return 1
}
set_field() { sed -Ei "s|^($2:([^:]*:){$(($3 - 2))})[^:]*|\1$4|" "$1"; }
next_id() { value=1000; while read -r _; do value=$((value + 1)); done <"$1"; }

if [ "$name" = gpasswd ]; then
    [ "$#:$1" = 3:--delete ] || unknown "$@"
    field group "$3" 4 || fail 3 "group '$3' does not exist"
    members=,$value,
    case $members in *",$2,"*) ;; *) fail 3 "user '$2' is not a member of '$3'" ;; esac
    members=${members%%",$2,"*},${members#*",$2,"}
    members=${members#,}
    set_field group "$3" 4 "${members%,}"
    exit
fi

unset uid gid shell comment expiry groups append
home=
while [ $# -gt 1 ]; do
    case $name:$1 in
    groupadd:--system | useradd:--system | useradd:--no-create-home) ;;
    useradd:--create-home) home=made ;;
    useradd:--home-dir | useradd:--password) shift ;;
    useradd:--uid) uid=$2; shift ;;
    useradd:--gid | groupadd:--gid) gid=$2; shift ;;
    user???:--shell=*) shell=${1#*=} ;;
    user???:--comment=*) comment=${1#*=} ;;
    usermod:--expiredate=*) expiry=${1#*=} ;;
    usermod:--expiredate) expiry=$2; shift ;;
    usermod:--append) append=yes ;;
    usermod:--groups) groups=$2; shift ;;
    *) unknown "$1" ;;
    esac
    shift
done

case $name in
groupadd)
    ! field group "$1" 1 || fail 9 "group '$1' already exists"
    ! grep -q "^[^:]*:x:${gid-none}:" group || fail 4 "GID '$gid' already exists"
    next_id group
    echo "$1:x:${gid-$value}:" >>group ;;
useradd)
    ! field passwd "$1" 1 || fail 9 "user '$1' already exists"
    ! grep -q "^[^:]*:x:${uid-none}:" passwd || fail 4 "UID $uid is not unique"
    field group "$gid" 3 || fail 6 "group '$gid' does not exist"
    gid=$value
    next_id passwd
    echo "$1:x:${uid-$value}:$gid:${comment-}:/home/$1:${shell-/bin/sh}" >>passwd
    echo "$1:*:20000:0:99999:7:::" >>shadow
    [ -z "$home" ] || mkdir -p "$ROOT/home/$1" ;;
usermod)
    field passwd "$1" 1 || fail 6 "user '$1' does not exist"
    [ -n "${shell+x}${comment+x}${expiry+x}${groups+x}" ] || fail 2 "no options"
    [ "${groups+yes}" = "${append-}" ] || unknown "--groups and --append go together"
    IFS=,
    for group in ${groups-}; do field group "$group" 4 || fail 6 "group '$group' does not exist"; done
    for group in ${groups-}; do field group "$group" 4; set_field group "$group" 4 "${value:+$value,}$1"; done
    [ -z "${comment+x}" ] || set_field passwd "$1" 5 "$comment"
    [ -z "${shell+x}" ] || set_field passwd "$1" 7 "$shell"
    [ -z "${expiry+x}" ] || set_field shadow "$1" 8 "$expiry" ;;
esac
