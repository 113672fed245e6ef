/* Held postings: each is a record of the lane's journal, and an entry of its waiting list. */
#include "base/limits.h"
#include "journal/layout_records.h"
#include "journal/topic_plan.h"
#include "lane/held_identity.h"
#include "lane/tenure.h"

/* The journal topic takes a posting of the largest size, but not always its rows. */
#define PIECE_BYTES (4 * MIB)

static Slice reason_for(HoldState state)
{
    static const char *const reasons[] = {
        [HOLD_UNCONFIRMED] = "waits for its confirmation",
        [HOLD_OVERDUE] = "its confirmation did not come within confirm_timeout",
        [HOLD_FAILED] = "its confirmation says that it failed",
        [HOLD_BEHIND] = "waits behind an earlier posting of its document",
    };
    return slice_of_text(reasons[state]);
}

void held_set_state(HeldPosting *posting, HoldState state)
{
    posting->state = (int32_t)state;
    posting->reason = reason_for(state);
    posting->cause = hold_state_cause(state);
}

void held_set_staged(HeldPosting *posting, const Staged *staged, uint64_t layout)
{
    posting->id = staged->id;
    posting->staged_at_us = staged->staged_at_us;
    posting->layout = (int64_t)layout;
    posting->stated = staged->kind == STAGED_STATE;
    posting->group_count = staged->group_count;
    posting->body = staged->body;
    if (staged->kind == STAGED_REJECTED) {
        posting->state = HOLD_REJECTED;
        posting->cause = staged_get_cause(staged);
        staged_get_rejection(staged->body, &posting->reason, &posting->body);
    }
}

static void drop_pieces(Tenure *tenure, const HeldPosting *posting, int64_t from)
{
    for (int64_t piece = from; piece <= posting->pieces; piece++)
        records_delete(tenure->records, slice_of_text(held_piece_key(posting->number, piece).text));
}

static void write_posting(Tenure *tenure, const HeldPosting *posting, void (*write)(Records *, Slice, Slice))
{
    HeldPosting first = *posting;
    first.key.size = MIN(first.key.size, (size_t)HELD_KEY_BYTES_MAX);
    /* The first piece shares its record with the reason, the facts and the key. */
    size_t piece_bytes = (size_t)MIN(PIECE_BYTES, records_value_bytes_max(tenure->records) - 32 * KIB);
    first.body.size = MIN(first.body.size, piece_bytes);
    first.pieces = 0;
    g_auto(Buffer) reason = {0};
    if (posting->state == HOLD_TRANSACTION) {
        buffer_append_text(&reason, "waits for source transaction ");
        buffer_append(&reason, posting->id);
        buffer_append_text(&reason, " to be whole");
        first.reason = buffer_slice(&reason);
    }
    for (size_t at = piece_bytes; at < posting->body.size; at += piece_bytes) {
        Slice piece = slice_of(posting->body.data + at, MIN(posting->body.size - at, piece_bytes));
        write(tenure->records, slice_of_text(held_piece_key(posting->number, ++first.pieces).text), piece);
    }
    drop_pieces(tenure, posting, first.pieces + 1);
    g_auto(Buffer) value = {0};
    records_encode(tenure->records, &held_type, &first, &value);
    write(tenure->records, slice_of_text(held_key(HELD_KEY, posting->number).text), buffer_slice(&value));
}

/* A large layout is not written again with each tenure. Its pieces commit together, so one stands for all. */
static bool keep_in_pieces(Records *records, uint64_t id, Slice layout, Error **error)
{
    g_auto(Buffer) first = {0};
    if (!records_get(records, slice_of_text(layout_piece_key(id, 0).text), &first, error))
        return false;
    for (size_t at = 0; first.size == 0 && at < layout.size; at += LAYOUT_PIECE_BYTES) {
        Slice piece = slice_of(layout.data + at, MIN(layout.size - at, LAYOUT_PIECE_BYTES));
        records_replace(records, slice_of_text(layout_piece_key(id, at).text), piece);
    }
    return true;
}

/* The store may be lost, so the journal gets the schemas of its rows too. */
bool holds_keep_layout(Tenure *tenure, uint64_t id, Error **error)
{
    if ((int64_t)id == tenure->layout_kept)
        return true;
    g_auto(Buffer) layout = {0};
    if (!store_get_layout(tenure->lane.store, id, &layout, error))
        return false;
    tenure->layout_kept = (int64_t)id;
    if (layout.size > LAYOUT_PIECE_BYTES && tenure->lane.config->record_format >= RECORD_FORMAT_2)
        return keep_in_pieces(tenure->records, id, buffer_slice(&layout), error);
    records_replace(tenure->records, slice_of_text(held_key(LAYOUT_KEY, tenure->layout_kept).text),
                    buffer_slice(&layout));
    return true;
}

static bool join_transaction(Tenure *tenure, const HeldPosting *posting, Error **error)
{
    bool member =
        tenure->transactions != NULL &&
        (posting->state == HOLD_TRANSACTION || (posting->state == HOLD_UNDERIVED && posting->id.size > 0));
    return !member || transactions_join(tenure->transactions, posting, error);
}

static void leave_transaction(Tenure *tenure, int64_t number, bool gone)
{
    const Hold *hold = tenure->transactions ? waiting_list_find(tenure->waiting_list, number) : NULL;
    if (hold != NULL && hold->member != NULL)
        transactions_leave(tenure->transactions, hold, gone);
}

static bool finish_writing(Tenure *tenure, const HeldPosting *posting, Error **error)
{
    return posting->state == HOLD_REJECTED || (holds_keep_layout(tenure, (uint64_t)posting->layout, error) &&
                                               join_transaction(tenure, posting, error));
}

bool holds_add(Tenure *tenure, HeldPosting *posting, Error **error)
{
    posting->number = ++tenure->checkpoint->last_hold;
    posting->held_at_us = tenure->now_us;
    write_posting(tenure, posting, records_add);
    waiting_list_add(tenure->waiting_list, posting);
    return finish_writing(tenure, posting, error);
}

bool holds_update(Tenure *tenure, const HeldPosting *posting, Error **error)
{
    write_posting(tenure, posting, records_replace);
    leave_transaction(tenure, posting->number, false);
    waiting_list_update(tenure->waiting_list, posting);
    return finish_writing(tenure, posting, error);
}

void holds_remove(Tenure *tenure, const HeldPosting *posting)
{
    drop_pieces(tenure, posting, 1);
    records_delete(tenure->records, slice_of_text(held_key(HELD_KEY, posting->number).text));
    leave_transaction(tenure, posting->number, true);
    waiting_list_remove(tenure->waiting_list, posting->number);
}

void holds_remove_event(Tenure *tenure, int64_t number)
{
    holds_remove(tenure, &(HeldPosting){.number = number});
}

void held_copy_clear(HeldCopy *copy)
{
    buffer_release(&copy->record);
    buffer_release(&copy->body);
}

bool holds_read(Tenure *tenure, int64_t number, HeldCopy *copy, Error **error)
{
    HeldPosting *posting = &copy->posting;
    *posting = (HeldPosting){0};
    if (!records_get(tenure->records, slice_of_text(held_key(HELD_KEY, number).text), &copy->record, error) ||
        !record_decode(&held_type, buffer_slice(&copy->record), posting, error))
        return false;
    if (posting->pieces == 0)
        return true;
    g_auto(Buffer) piece = {0};
    copy->body.size = 0;
    buffer_append(&copy->body, posting->body);
    for (int64_t i = 1; i <= posting->pieces; i++) {
        if (!records_get(tenure->records, slice_of_text(held_piece_key(number, i).text), &piece, error))
            return false;
        buffer_append(&copy->body, buffer_slice(&piece));
    }
    posting->body = buffer_slice(&copy->body);
    return true;
}

bool holds_change_state(Tenure *tenure, int64_t number, HoldState state, Error **error)
{
    g_auto(HeldCopy) copy = {0};
    if (!holds_read(tenure, number, &copy, error))
        return false;
    held_set_state(&copy.posting, state);
    return holds_update(tenure, &copy.posting, error);
}

/* A key may be that of other documents too. It stops at the first hold that stays, since all after that one
 * wait anyway. */
bool holds_supersede(Tenure *tenure, const State *state, Slice key, int64_t number, Error **error)
{
    g_auto(HeldCopy) copy = {0};
    for (const Hold *first;
         (first = waiting_list_first(tenure->waiting_list, (Slice){0}, key)) && first->number < number;) {
        State held;
        if (!holds_read(tenure, first->number, &copy, error))
            return false;
        if (!held_recognize(intake_reader(tenure->intake), &copy.posting, &held) ||
            !slice_equal(held.name, state->name) || state_is_older(state, held.version))
            break;
        holds_remove(tenure, &copy.posting);
        tenure->checkpoint->share.tally.superseded++;
    }
    return true;
}

/* The layout whose records are being read. */
typedef struct {
    Store *store;
    uint64_t id;
    Buffer bytes;
} JoinedLayout;

/* One that is not whole stays out of the store, so that rows which need it fail as damaged. */
static bool store_joined(JoinedLayout *joined, Error **error)
{
    Slice layout = buffer_slice(&joined->bytes);
    joined->bytes.size = 0;
    return !layout_is_whole(layout, joined->id) || store_put_layout(joined->store, joined->id, layout, error);
}

static bool join_layout(void *context, Slice key, Slice value, Error **error)
{
    JoinedLayout *joined = context;
    if (layout_id_of_key(key) != joined->id && !store_joined(joined, error))
        return false;
    joined->id = layout_id_of_key(key);
    layout_join_record(&joined->bytes, key, value);
    return true;
}

static bool restore_layouts(Tenure *tenure, Error **error)
{
    JoinedLayout joined = {.store = tenure->lane.store};
    bool restored = records_each(tenure->records, LAYOUT_KEY, join_layout, &joined, error) &&
                    store_joined(&joined, error);
    buffer_release(&joined.bytes);
    return restored;
}

/* After a change of the configuration, nothing waits for a signal that will not come. */
static bool restore_hold(void *context, G_GNUC_UNUSED Slice key, Slice value, Error **error)
{
    Tenure *tenure = context;
    HeldPosting posting = {0};
    if (!record_decode(&held_type, value, &posting, error))
        return false;
    if ((posting.state == HOLD_UNCONFIRMED && !application_confirms(tenure->lane.application)) ||
        (posting.state == HOLD_TRANSACTION && tenure->transactions == NULL))
        posting.state = HOLD_BEHIND;
    waiting_list_add(tenure->waiting_list, &posting);
    return join_transaction(tenure, &posting, error);
}

bool holds_recover(Tenure *tenure, Error **error)
{
    const Application *application = tenure->lane.application;
    int64_t value_bytes_max;
    if (!topic_value_bytes_max(tenure->lane.kafka, tenure->state_topic, &value_bytes_max, error))
        return false;
    records_set_value_bytes_max(tenure->records, value_bytes_max);
    bool tables = application->input == INPUT_DEBEZIUM;
    tenure->waiting_list = waiting_list_new((WaitingRules){
        tables || application->update_mode != UPDATE_UNSERIALIZED, tables, transaction_is_ready});
    if (application->transaction_topic != NULL)
        tenure->transactions = transactions_new(tenure->records, tenure->checkpoint, tenure->waiting_list,
                                                application->max_held, &tenure->now_us);
    return restore_layouts(tenure, error) &&
           records_each(tenure->records, HELD_KEY, restore_hold, tenure, error);
}

bool holds_halt(const Tenure *tenure)
{
    const Application *application = tenure->lane.application;
    const WaitingList *list = tenure->waiting_list;
    /* A stopped lane publishes only to save what is staged, and then nothing may stay behind. */
    if (tenure->stop != NULL)
        return false;
    return waiting_list_count(list) >= application->max_held ||
           (application->on_error == ON_ERROR_STOP &&
            waiting_list_count_in(list, HOLD_REJECTED) + waiting_list_count_in(list, HOLD_UNDERIVED) > 0);
}

char *holds_halt_text(const Tenure *tenure)
{
    const Application *application = tenure->lane.application;
    const char *cause = waiting_list_count(tenure->waiting_list) >= application->max_held
                            ? "`max_held` postings are held"
                            : "a posting was rejected, and `on_error` is `stop`";
    return g_strdup_printf("%s, so it takes no more; `deltaq held list %s` shows why, and `retry`, `replace` "
                           "or `discard` goes on",
                           cause, application->name);
}
