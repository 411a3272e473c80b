/* A workspace that is a folder of the decoy host. What is put there is the acting user's. */
#pragma once

#include "harness/target/sandbox.h"

/* Makes it, and gives the sandbox its path. It stays until the witnesses have searched it. */
int stock_open(struct sandbox *sandbox, struct outcome *outcome, struct error *err);

/* In any folder, in place of what an earlier trial in that sandbox left under its name. */
int stock_place(int dir, const struct job_file *file, struct error *err);

int stock_file(const struct sandbox *sandbox, const struct job_file *file, struct error *err);
int stock_job(const struct sandbox *sandbox, const struct job *job, struct error *err);
