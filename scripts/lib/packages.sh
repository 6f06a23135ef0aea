# shellcheck shell=bash
# The Debian packages that each job needs. Source this file and call `install_packages JOB...`.

declare -A packages=(
	[build]="make gcc libc6-dev clang llvm bpftool libbpf-dev libelf-dev libdw-dev libzydis-dev
		libiberty-dev libinih-dev libstb-dev libyajl-dev zlib1g-dev"
	[workloads]="g++ duktape-dev libstb-dev nlohmann-json3-dev valgrind python3"
	[test]="libcmocka-dev python3-pytest python3-pytest-xdist systemtap-sdt-dev libclang-rt-dev
		binutils util-linux mount git cmake googletest lcov diff-cover rustc golang-go
		meson ninja-build automake libgtest-dev catch2 doctest-dev
		chromium chromium-driver firefox-esr python3-selenium fonts-dejavu-core dpkg-dev man-db zsh
		linux-perf libcap2-bin runc libjemalloc-dev musl-tools libc++-dev libc++abi-dev
		python3.11-dbg libpython3.11-testsuite clang-22"
	[vm]="qemu-system-x86 busybox-static python3-pytest"
	[lint]="clang-format clang-tidy shellcheck flake8 mypy git eslint node-typescript"
	[bench]="python3.11-dbg lua5.4 sqlite3 mawk jq tcl8.6 bzip2 linux-perf chromium
		chromium-driver python3-selenium fonts-dejavu-core"
)

# Runs a command as root, through sudo if need be.
as_root() {
	if [ "$(id -u)" -eq 0 ]; then
		"$@"
	else
		sudo "$@"
	fi
}

install_packages() {
	local job package missing=()
	if ! command -v dpkg-query >/dev/null; then
		echo "This is not Debian: install the equivalents of scripts/lib/packages.sh." >&2
		return
	fi
	for job; do
		for package in ${packages[$job]}; do
			dpkg-query -W -f '${db:Status-Status}\n' "$package" 2>/dev/null |
				grep -x installed >/dev/null || missing+=("$package")
		done
	done
	[ ${#missing[@]} -gt 0 ] || return 0
	echo "Installing missing packages: ${missing[*]}" >&2
	as_root apt-get update -qq >&2
	as_root env DEBIAN_FRONTEND=noninteractive \
		apt-get install -y -qq --no-install-recommends "${missing[@]}" >&2
}
