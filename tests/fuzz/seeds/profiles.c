/* Writes the seeds of the profile fuzzer into a folder: each kind of coverage, in both forms. */
#include "../../unit/profiles.h"

static bool save(const char *folder, const char *form, enum coverage coverage, const uint8_t *bytes)
{
	AUTO(free) char *path = xasprintf("%s/%s-%s", folder, form, coverage_name(coverage));
	FILE *file = fopen(path, "w");
	if (file && fwrite(bytes, arrlenu(bytes), 1, file) == 1 && fclose(file) == 0)
		return true;
	perror(path);
	return false;
}

int main(int argc, char **argv)
{
	for (enum coverage coverage = 0; argc == 2 && coverage <= COVERAGE_ONCE; coverage++) {
		AUTO(profile_free) struct profile *profile = random_profile(coverage, 1, coverage);
		AUTO(arrfree) uint8_t *own = profile_bytes(profile);
		AUTO(arrfree) uint8_t *mercurys = profile_bytes_as_mercury(profile);
		if (!save(argv[1], "covtrace", coverage, own) ||
		    !save(argv[1], "mercury", coverage, mercurys))
			return 1;
	}
	return argc != 2;
}
