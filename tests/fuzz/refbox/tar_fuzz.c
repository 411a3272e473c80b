/* Reads the input as a tar file, in pieces. Each member must stay inside, and survive rewriting. */
#include <string.h>
#include <sys/param.h>

#include "reference-sandbox/guest/tar.h"
#include "reference-sandbox/policy/policy.h"
#include "tests/fuzz/refbox/fuzz.h"

static uint64_t owed;

static int compare(void *context, const struct tar_member *member)
{
	const struct tar_member **written = context;
	REQUIRE(strcmp(member->path, (*written)->path) == 0 && member->size == (*written)->size &&
	        strcmp(member->target, (*written)->target) == 0 &&
	        member->mode == (*written)->mode);
	*written = NULL;
	return 0;
}

static int begin(void *context, const struct tar_member *member)
{
	static const struct policy_rights any;
	static struct tar_reader again;
	static char head[TAR_MAX_HEAD];
	const struct tar_member *written = member;
	(void)context;
	REQUIRE(!owed && policy_allows_path(&any, member->path) && member->mode <= 0777);
	owed = member->size;
	if (member->size >> 33) /* more than the writer's field holds */
		return 0;
	again = (struct tar_reader){.begin = compare, .context = &written};
	REQUIRE(tar_read(&again, head, tar_write_head(member, head)) == 0 && !written);
	return 0;
}

static int content(void *context, const char *data, size_t len)
{
	(void)context, (void)data;
	REQUIRE(len && len <= owed);
	owed -= len;
	return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static struct tar_reader reader;
	int error = 0;
	reader = (struct tar_reader){.begin = begin, .content = content};
	owed = 0;
	for (size_t at = 0, len; at < size && !error; at += len) {
		len = MIN(1 + at % 700, size - at);
		error = tar_read(&reader, (const char *)data + at, len);
	}
	REQUIRE(error || tar_read(&reader, "", 0) || !owed);
	return 0;
}
