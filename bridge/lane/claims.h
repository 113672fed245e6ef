/* Private to this folder: keeps each document in one lane. In two, its images would both count, and its
 * changes would have no order.
 *
 * A document's home is the lane that the application's HomeRule gives. While all postings come to their
 * homes, lanes need know nothing of each other. The first that does not makes all lanes claim: a lane commits
 * a claim on a document that is new to it, then reads the others' journals, and publishes only if none of
 * them has the document. Of two that claim at once, at least one thus sees the other. Away from home, a lane
 * also waits until all the others claim, since the home lane would publish unasked until then. */
#pragma once

#include "lane/tenure.h"

#define CODE_IN_OTHER_LANE "document_in_other_lane"

typedef struct Claims Claims;

/* What a posting is about. The slices borrow from it. */
typedef struct {
    Slice name; /* of its image; for changes, its Kafka key. Empty if it needs no claim */
    Slice key;  /* what gives its home */
    Slice topic;
    int64_t hold; /* its number, or 0 */
} Claimant;

Claimant claimant_of_staged(const Staged *staged, const Backlog *backlog);
Claimant claimant_of_held(const HeldPosting *posting);
Claimant claimant_of_seed(const Application *application, Slice name);

/* Whether the rule puts the key in this lane, by the partitions that the lanes were last set for. */
bool claims_is_home(HomeRule rule, const Checkpoint *checkpoint, const TopicMark *topic, Slice key,
                    int32_t lane);

void claims_free(Claims *claims);
/* From now on the lane claims each document before it publishes it. It may commit. */
bool claims_start(Tenure *tenure, Error **error);

/* Before each batch: claims the documents that come next, which may commit. The batch must not begin unless
 * this sets `ready`. */
bool claims_prepare(Tenure *tenure, bool *ready, Error **error);
/* The same for a setup's rows, which never wait. The checkpoint must not have moved past the command yet. */
bool claims_prepare_seeds(Tenure *tenure, const LaneCommand *seed, Error **error);
/* Fails with what the status is to show, if the lane has waited long for another to claim. */
bool claims_check_wait(const Tenure *tenure, Error **problem);
/* Whether it is too soon to prepare again. */
bool claims_rest(const Tenure *tenure);

/* Unless it sets `known`, the batch must end before this posting; the next will know whose it is. */
bool claims_ask(Tenure *tenure, const Claimant *claimant, bool *known, Error **error);
/* Makes the document this lane's. ERROR_REFUSED, a reason to hold the posting, if another lane has it. */
bool claims_take(Tenure *tenure, const Claimant *claimant, Error **error);
