#include "harness/check/programs.h"

#include <limits.h>
#include <string.h>
#include <sys/stat.h>

#include "common/cleanup.h"
#include "common/file.h"
#include "common/memory.h"
#include "common/text.h"

#define SOURCE_SUFFIX ".c"

/* With blank lines before its first, or with other line ends, a script would not start. */
static void clean_script(struct buf *bytes)
{
	if (bytes->len == 0 || strlen(bytes->data) < bytes->len) /* a program, or it carries one */
		return;

	size_t kept = 0;
	bool has_line_feeds = strchr(bytes->data, '\n');
	for (size_t i = strspn(bytes->data, " \t\r\n"); i < bytes->len; i++) {
		char byte = bytes->data[i];
		if (byte != '\r' || bytes->data[i + 1] != '\n')
			bytes->data[kept++] = byte == '\r' && !has_line_feeds ? '\n' : byte;
	}
	bytes->data[kept] = '\0';
	bytes->len = kept;
}

static enum program_state state_of(const char *path)
{
	struct stat source;
	struct stat built;
	char source_path[PATH_MAX + sizeof SOURCE_SUFFIX];
	snprintf(source_path, sizeof source_path, "%s" SOURCE_SUFFIX, path);
	if (stat(source_path, &source) < 0)
		return PROGRAM_READY;
	if (stat(path, &built) < 0)
		return PROGRAM_UNBUILT;
	bool older = built.st_mtime == source.st_mtime
	                     ? built.st_mtim.tv_nsec < source.st_mtim.tv_nsec
	                     : built.st_mtime < source.st_mtime;
	return older ? PROGRAM_STALE : PROGRAM_READY;
}

/* Finds the file in `dir` that `name` misspells, or that is `name` with a suffix such as ".py". */
static bool find_alike(const char *dir, const char *name, char out[NAME_MAX + 1])
{
	AUTO_DIR DIR *listing = dir ? opendir(dir) : NULL;
	for (struct dirent *entry; listing && (entry = file_next_entry(listing));) {
		const char *file = entry->d_name;
		if (!text_ends_with(file, ".json") &&
		    ((text_starts_with(file, name) && file[strlen(name)] == '.') ||
		     text_closest(name, (const char *const[]){file, NULL})))
			return snprintf(out, NAME_MAX + 1, "%s", file) > 0;
	}
	return false;
}

static int read_program(const struct programs *programs, const char *dir, const char *name,
                        const char *path, struct buf *bytes, struct error *err)
{
	char alike[NAME_MAX + 1];
	int rc = file_read_text(AT_FDCWD, path, bytes, err);
	if (rc == -ENOENT && dir &&
	    (find_alike(dir, name, alike) || find_alike(programs->built_in_dir, name, alike)))
		return fail(err, rc, "%s; did you mean \"%s\"?", err->text, alike);
	TRY(rc);
	if (text_ends_with(name, SOURCE_SUFFIX) && strlen(buf_str(bytes)) == bytes->len)
		return fail(err, EINVAL, "is a C source; name what is built from it, \"%.*s\"",
		            (int)(strlen(name) - strlen(SOURCE_SUFFIX)), name);
	clean_script(bytes);
	return 0;
}

int programs_get(struct programs *programs, const char *dir, const char *name,
                 const struct buf **out, struct error *err)
{
	char path[PATH_MAX];
	char built_in[PATH_MAX];
	snprintf(built_in, sizeof built_in, "%s/%s", programs->built_in_dir, name);
	snprintf(path, sizeof path, "%s/%s", dir ? dir : programs->built_in_dir, name);
	enum program_state state = dir ? state_of(path) : PROGRAM_READY;
	if (state == PROGRAM_READY && access(path, F_OK) < 0 && access(built_in, F_OK) == 0)
		memcpy(path, built_in, sizeof path);

	struct program *program = programs->first;
	while (program && strcmp(program->path, path) != 0)
		program = program->next;
	if (!program) {
		AUTO_BUF struct buf bytes = BUF_INIT(PROGRAM_MAX_SIZE);
		if (state != PROGRAM_UNBUILT)
			TRY(read_program(programs, dir, name, path, &bytes, err));

		program = must(malloc(sizeof *program));
		*program = (struct program){programs->first, must(strdup(path)), bytes, state};
		bytes.data = NULL;
		programs->first = program;
	}
	*out = &program->bytes;
	return 0;
}

const struct program *programs_find(const struct programs *programs, const struct buf *bytes)
{
	const struct program *program = programs->first;
	while (program && &program->bytes != bytes)
		program = program->next;
	return program;
}

bool programs_is_built_in(const struct programs *programs, const struct buf *bytes)
{
	const struct program *program = programs_find(programs, bytes);
	size_t len = strlen(programs->built_in_dir);
	return program && strncmp(program->path, programs->built_in_dir, len) == 0 &&
	       program->path + len == strrchr(program->path, '/');
}

/* The runtime's headers lie below the built-in probes, as they do in the source. */
void programs_build_line(struct buf *line, const char *built_in_dir, const char *path)
{
	char top[PATH_MAX];
	char source[PATH_MAX];
	char runtime[PATH_MAX];
	snprintf(top, sizeof top, "%.*s", (int)(basename(built_in_dir) - built_in_dir - 1),
	         built_in_dir);
	snprintf(source, sizeof source, "%s" SOURCE_SUFFIX, path);
	snprintf(runtime, sizeof runtime, "%s/runtime/runtime.o", built_in_dir);
	const char *const words[] = {"-static", "-I", top, "-o", path, source, runtime, "-lresolv"};
	buf_puts(line, "cc");
	for (size_t i = 0; i < ARRAY_LEN(words); i++) {
		buf_puts(line, " ");
		text_append_shell_word(line, words[i]);
	}
}

static void drop(struct program **link)
{
	struct program *program = *link;
	*link = program->next;
	buf_free(&program->bytes);
	free(program->path);
	free(program);
}

void programs_keep(struct programs *programs,
                   bool (*is_wanted)(const struct buf *bytes, const void *context),
                   const void *context)
{
	for (struct program **link = &programs->first; *link;)
		if (is_wanted(&(*link)->bytes, context))
			link = &(*link)->next;
		else
			drop(link);
}

void programs_free(struct programs *programs)
{
	while (programs->first)
		drop(&programs->first);
}
