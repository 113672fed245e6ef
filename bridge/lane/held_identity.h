/* Which whole document a held posting is of. Holds go by Kafka keys, which need not say. */
#pragma once

#include "journal/held.h"
#include "posting/posting.h"

/* Of one that is `stated`. It borrows from the body. */
State held_get_state(const HeldPosting *posting);

/* As posting_recognize, whatever the posting is held for. */
bool held_recognize(PostingReader *reader, const HeldPosting *posting, State *state);

/* Another document's replacement would overtake that one's postings, or reach a lane that lacks its image.
 * For whole documents; the error is ERROR_REFUSED. */
bool held_check_replacement(const Application *application, const HeldPosting *posting, Slice replacement,
                            Error **error);
