/* Reads the input as a form of files. How it is cut into pieces must not change the files. */
#include <string.h>
#include <sys/param.h>

#include "common/buf.h"
#include "common/cleanup.h"
#include "reference-sandbox/e2b/multipart.h"
#include "tests/fuzz/refbox/fuzz.h"

/* Writes down each file's name, bytes and end. Returns whether the form was whole. */
static bool read_form(const char *data, size_t size, size_t piece, struct buf *files)
{
	static struct multipart reader;
	struct error err;
	REQUIRE(multipart_begin(&reader, "multipart/form-data; boundary=edge", &err) == 0);
	for (size_t at = 0, arrived = MIN(piece, size);;) {
		enum multipart_event event;
		ssize_t taken = multipart_read(&reader, data + at, arrived - at, &event, &err);
		if (taken < 0 || (taken == 0 && arrived == size))
			return taken == 0 && reader.stage == MULTIPART_COMPLETE;
		REQUIRE((size_t)taken <= arrived - at);
		if (taken == 0) {
			REQUIRE(arrived - at <= MULTIPART_MAX_HEAD);
			arrived = MIN(arrived + piece, size);
		} else if (event == MULTIPART_CONTENT) {
			buf_append(files, data + at, taken);
		} else if (event != MULTIPART_NOTHING) {
			buf_printf(files, "<%s>", event == MULTIPART_FILE ? reader.name : "");
		}
		at += taken;
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct error err;
	struct multipart other;
	AUTO_BUF struct buf text = BUF_INIT(size);
	AUTO_BUF struct buf at_once = BUF_INIT(2 * size);
	AUTO_BUF struct buf in_pieces = BUF_INIT(2 * size);
	buf_append(&text, data, size);
	multipart_begin(&other, buf_str(&text), &err);

	bool is_whole = read_form(buf_str(&text), size, size, &at_once);
	REQUIRE(read_form(buf_str(&text), size, 1 + size % 13, &in_pieces) == is_whole);
	REQUIRE(!is_whole || (at_once.len == in_pieces.len &&
	                      memcmp(buf_str(&at_once), buf_str(&in_pieces), at_once.len) == 0));
	return 0;
}
