# shellcheck shell=bash
# Sourcing this makes a scratch folder. However the script ends, the folder and its jobs end too.

scratch=$(mktemp -d)

clean_up() {
	local running
	mapfile -t running < <(jobs -pr)
	[ ${#running[@]} -eq 0 ] || kill "${running[@]}" 2>/dev/null || true
	wait
	rm -rf "$scratch"
}
trap clean_up EXIT
trap 'exit 130' INT
trap 'exit 143' TERM HUP

# Put in front of a job, this ends it even if the script is killed.
# shellcheck disable=SC2034
tied=(setpriv --pdeathsig TERM)
