# Debian's builds of Slurm under SchedMD's names and conflicts, in a repository on this host. The repository also has a
# later version of each, as it would after a release.
mkdir -p /srv/smd /tmp/debs
cd /tmp/debs
apt-get -qq update
version=$(apt-cache policy slurmd | sed -n 's/ *Candidate: \([0-9.]*\).*/\1/p')

publish() {
    file=$1_$2.deb
    mkdir -p "$1/DEBIAN"
    cat >"$1/DEBIAN/control" <<END
Package: $1
Version: $2
Architecture: $(dpkg --print-architecture)
Maintainer: Tests <tests@example.org>
Depends: $3
Conflicts: $4
Description: For a test
END
    dpkg-deb -Znone --build "$1" "/srv/smd/$file" >/dev/null
    {
        cat "$1/DEBIAN/control"
        printf 'Filename: ./%s\nSize: %s\n' "$file" "$(stat -c %s "/srv/smd/$file")"
        printf 'SHA256: %s\n\n' "$(sha256sum <"/srv/smd/$file" | cut -d ' ' -f 1)"
    } >>/srv/smd/Packages
}

repack() {
    name=$1 needs=$2
    shift 2
    apt-get -qq download "$@"
    libraries=$(for package; do
        dpkg-deb --extract "$package"_*.deb "$name"
        dpkg-deb --field "$package"_*.deb Depends
    done | tr , '\n' | grep -v slurm | paste -sd ,)
    # Debian's scripts would link these under their usual names.
    for program in "$name"/usr/sbin/*-wlm; do [ ! -e "$program" ] || mv "$program" "${program%-wlm}"; done
    for own in "$version-1" "$version-2"; do
        publish "$name" "$own" "${needs:+$needs (= $own),} $libraries" "$(echo "$@" | tr ' ' ,)"
    done
}

repack slurm-smd '' slurm-wlm-basic-plugins slurm-wlm-mysql-plugin
repack slurm-smd-client slurm-smd slurm-client
for daemon in slurmctld slurmd slurmdbd; do repack slurm-smd-$daemon slurm-smd $daemon; done
publish rival 1 libc6 slurm-smd-client
echo 'deb [trusted=yes] file:/srv/smd ./' >/etc/apt/sources.list.d/smd.list
apt-get -qq update
DEBIAN_FRONTEND=noninteractive apt-get -qq install --no-install-recommends munge \
    $(printf "slurm-smd%s=$version-1 " '' -client -slurmctld -slurmd)
install -d /etc/slurm
install -d -o slurm /var/log/slurm
