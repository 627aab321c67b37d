# shellcheck shell=bash
# What the trials share. They write to target/trial, and to a tmpfs in a mount namespace of their own.

PACKAGING=$(dirname "$(readlink -f "$0")")
PROJECT=$(dirname "$PACKAGING")
KEPT=$PROJECT/target/trial
DEBIAN=$KEPT/debian
# shellcheck source=packaging/trial/checks.bash
source "$PACKAGING/trial/checks.bash"

# enter_namespace ARG...: runs the script again, where its mounts end with it.
enter_namespace() {
    ((EUID == 0)) || die 'needs root, for chroot and mounts'
    [[ ${TRIAL_NAMESPACE-} ]] || TRIAL_NAMESPACE=1 exec unshare --mount --propagation private "$0" "$@"
    WORK=$(mktemp -d)
    mount -t tmpfs -o mode=755 trial "$WORK"
    # shellcheck disable=SC2046 # one word for each process
    trap 'kill $(jobs -p) 2>/dev/null && wait; cd / && umount --lazy "$WORK" && rmdir "$WORK"' EXIT
    cd "$WORK" || exit
}

# debian_root FOLDER: a Debian 12 whose changes are thrown away.
debian_root() {
    if [[ ! -d $DEBIAN ]]; then
        mkdir -p "$KEPT"
        rm -rf --one-file-system "$DEBIAN.part"
        unshare --mount debootstrap --variant=minbase --include=systemd-sysv,dbus,rpm,curl,jq bookworm "$DEBIAN.part" >"$KEPT/debootstrap.log"
        mv "$DEBIAN.part" "$DEBIAN"
    fi
    mkdir "$1" "$1".{upper,work}
    mount -t overlay -o "lowerdir=$DEBIAN,upperdir=$1.upper,workdir=$1.work" trial "$1"
}

# within ROOT CMD...
within() { env -i PATH=/usr/local/bin:/usr/sbin:/usr/bin LANG=C.UTF-8 "$(command -v chroot)" "$@"; }
