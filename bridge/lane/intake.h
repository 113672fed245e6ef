/* Checks a message and converts it to what a chunk holds. No I/O. It outlives a lane's tenures. */
#pragma once

#include "lane/staged.h"

typedef struct Intake Intake;

/* `label` names the lane in the log. It borrows both, and takes `reader`. */
Intake *intake_new(const Application *application, PostingReader *reader, const char *label);
void intake_free(Intake *intake);
PostingReader *intake_reader(Intake *intake);

/* Each appends to `chunk`; or else appends nothing, and gives the reason for rejecting the message. */
bool intake_posting(Intake *intake, const Message *message, bool needs_key, int64_t now_us, Buffer *chunk,
                    Error **reason);
/* A confirmation, or the end of a source transaction. */
bool intake_signal(Intake *intake, const Message *message, Buffer *chunk, Error **reason);
