/* libevent's bufferevents read a plain socket 4 KiB at a time, and cannot start TLS midway. */
#include "reference-sandbox/egress/stream.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <openssl/err.h>
#include <sys/param.h>
#include <sys/socket.h>

#include "common/cleanup.h"

#define TLS_RECORD 16384

int stream_open(struct stream *stream, int fd, struct event_base *loop, event_callback_fn wake,
                void *context)
{
	const int on = 1;
	setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
	*stream = (struct stream){
		.fd = fd,
		.ready =
			event_new(loop, fd, EV_READ | EV_WRITE | EV_ET | EV_PERSIST, wake, context),
		.in = evbuffer_new(),
		.out = evbuffer_new(),
	};
	if (stream->ready && stream->in && stream->out && event_add(stream->ready, NULL) == 0)
		return 0;
	stream_close(stream);
	return -ENOMEM;
}

int stream_start_tls(struct stream *stream, SSL *tls)
{
	size_t early = evbuffer_get_length(stream->in);
	BIO *socket = BIO_new_socket(stream->fd, BIO_NOCLOSE);
	BIO *input = BIO_new(BIO_f_buffer());
	if (!tls || !socket || !input ||
	    (early &&
	     BIO_set_buffer_read_data(input, evbuffer_pullup(stream->in, -1), early) != 1) ||
	    BIO_up_ref(socket) != 1) {
		BIO_free(socket);
		BIO_free(input);
		SSL_free(tls);
		return -ENOMEM;
	}
	evbuffer_drain(stream->in, early);
	SSL_set0_rbio(tls, BIO_push(input, socket));
	SSL_set0_wbio(tls, socket);
	SSL_set_mode(tls, SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER);
	SSL_set_options(tls, SSL_OP_IGNORE_UNEXPECTED_EOF | SSL_OP_NO_RENEGOTIATION);
	stream->tls = tls;

	/* The socket's end, if it has been seen, now lies behind the early bytes. */
	stream->end = STREAM_OPEN;
	return 0;
}

/* What a call that moved no bytes means. OpenSSL's error queue is shared, so it is left empty. */
static enum stream_end diagnose(const struct stream *stream, int result)
{
	if (!stream->tls && result == 0)
		return STREAM_FINISHED;
	if (!stream->tls)
		return errno == EAGAIN ? STREAM_OPEN : STREAM_RESET;

	int kind = SSL_get_error(stream->tls, result);
	bool peer_alerted = ERR_GET_REASON(ERR_peek_error()) >= SSL_AD_REASON_OFFSET;
	ERR_clear_error();
	if (kind == SSL_ERROR_WANT_READ || kind == SSL_ERROR_WANT_WRITE)
		return STREAM_OPEN;
	if (kind == SSL_ERROR_ZERO_RETURN)
		return STREAM_FINISHED;
	return kind == SSL_ERROR_SSL && !peer_alerted ? STREAM_TLS_REFUSED : STREAM_RESET;
}

static bool write_some(struct stream *stream)
{
	size_t waiting = evbuffer_get_length(stream->out);
	if (waiting == 0)
		return false;
	if (stream->unwritable)
		return evbuffer_drain(stream->out, waiting) == 0;

	/* A retry of SSL_write() must offer at least the record that it offered before. */
	int len = (int)MAX(evbuffer_get_contiguous_space(stream->out), MIN(waiting, TLS_RECORD));
	const void *data = evbuffer_pullup(stream->out, len);
	if (!data)
		return stream->unwritable = true;
	int n = stream->tls ? SSL_write(stream->tls, data, len)
	                    : (int)send(stream->fd, data, len, MSG_NOSIGNAL);
	if (n > 0)
		return evbuffer_drain(stream->out, n) == 0;
	return stream->unwritable = diagnose(stream, n) != STREAM_OPEN;
}

static bool read_some(struct stream *stream)
{
	char data[STREAM_ROOM];
	if (stream->end != STREAM_OPEN || evbuffer_get_length(stream->in) >= STREAM_ROOM)
		return false;

	int n = stream->tls ? SSL_read(stream->tls, data, sizeof data)
	                    : (int)recv(stream->fd, data, sizeof data, 0);
	if (n <= 0)
		stream->end = diagnose(stream, n);
	else if (evbuffer_add(stream->in, data, n) < 0)
		stream->end = STREAM_RESET;
	return n > 0 || stream->end != STREAM_OPEN;
}

bool stream_transfer(struct stream *stream)
{
	bool progress = false;
	ERR_clear_error();

	/* The last short record waits a round for more bytes: each costs a guest three system
	 * calls. */
	while (!(progress && evbuffer_get_length(stream->out) < TLS_RECORD) && write_some(stream))
		progress = true;
	while (read_some(stream))
		progress = true;
	return progress;
}

bool stream_has_room(const struct stream *stream)
{
	return evbuffer_get_length(stream->out) < STREAM_ROOM;
}

void stream_finish(struct stream *stream)
{
	if (stream->tls && stream->end <= STREAM_FINISHED && !stream->unwritable)
		SSL_shutdown(stream->tls);
	shutdown(stream->fd, SHUT_WR);
}

void stream_close(struct stream *stream)
{
	if (stream->ready)
		event_free(stream->ready);
	if (stream->in)
		evbuffer_free(stream->in);
	if (stream->out)
		evbuffer_free(stream->out);
	SSL_free(stream->tls);
	close_fd(&stream->fd);
	*stream = STREAM_INIT;
}

void stream_abort(struct stream *stream)
{
	const struct linger at_once = {.l_onoff = 1};
	if (stream->fd >= 0)
		setsockopt(stream->fd, SOL_SOCKET, SO_LINGER, &at_once, sizeof at_once);
	stream_close(stream);
}
