/* The folders that code can write, as the agent sees them. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <sys/stat.h>

/*
 * These have no more rights than the code has, and follow no link in any part of `path`, which they
 * change. It starts from the workspace unless it is absolute. Each returns a descriptor or a
 * negative errno.
 */

/* Creates or replaces a file, and creates its folders. */
int workspace_create(char *path, mode_t mode);

/* Opens a file of any kind for reading, and does not wait for a pipe's writer. */
int workspace_open(char *path);

/* These return 0 in place of a descriptor. A link that is the last part is itself the subject. */
int workspace_stat(char *path, struct stat *out);
int workspace_read_link(char *path, char *out, size_t size);
int workspace_make_link(char *path, const char *target); /* likewise creates or replaces */
int workspace_make_folder(char *path);    /* and its folders; -EEXIST if it is there */
int workspace_move(char *from, char *to); /* creates the folders of `to` */
int workspace_remove(char *path);         /* with all that is in it */

/*
 * Counts the names in all writable folders, and stops once there are more than `cap`. Sets
 * *too_deep if it had to leave out what lies below WIRE_MAX_DEPTH.
 */
long workspace_count(long cap, bool *too_deep);
