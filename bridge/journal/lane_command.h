/* Commands to a lane, on its partition of the application's command topic. Each kind has its own schema in
 * schemas/records. The offset of the next one is in the checkpoint, so a command commits with its effect. */
#pragma once

#include "journal/held.h"
#include "journal/journal.h"
#include "journal/tally.h"

typedef enum {
    COMMAND_RUN,
    COMMAND_PUBLISH,
    COMMAND_REPORT,
    COMMAND_ACCEPT,
    COMMAND_SETTLE,
    COMMAND_JOB,
    COMMAND_SEED,
    COMMAND_CLAIM_KEYS,
} CommandKind;

typedef struct {
    char *topic;
    int32_t partition;
    int64_t offset;
} CutPosition;

/* A kind uses only the fields of its schema. */
typedef struct {
    CommandKind kind;
    char *id;
    int64_t run;
    GPtrArray *cut; /* of CutPosition */
    Tally tally;
    char *problem;
    char *code;
    char *facts;
    bool force;
    int32_t action; /* a SettleAction */
    int64_t last_hold;
    HeldFilter filter;
    Buffer value;
    bool paused;
    Buffer layout;
} LaneCommand;

/* By CommandKind. */
extern RecordType lane_command_types[];

void lane_command_clear(LaneCommand *command);
void lane_command_add_cut(LaneCommand *command, const char *topic, int32_t partition, int64_t offset);

/* The codes of errors for a message that is no command: deltaq never wrote it, or a later release did. */
#define CODE_COMMAND_FOREIGN "command_foreign"
#define CODE_COMMAND_NEWER "command_newer"

/* `sender` is a lane's number, or -1 for a caller. Compaction keeps a lane's last command of each kind, which
 * makes the earlier ones moot. A caller's command has a key of its own, so it stays until it is erased. */
bool lane_command_send(KafkaWriter *writer, Journal to, RecordFormat format, int32_t sender,
                       const LaneCommand *command, Error **error);
bool lane_command_key_is_unique(Slice key);
/* Lets compaction take the command with this key. */
bool lane_command_erase(KafkaWriter *writer, Journal in, const char *key, Error **error);
/* Into a command of all zeroes. */
bool lane_command_decode(Slice bytes, LaneCommand *command, Error **error);
/* The same with the help of the key. The error's message goes on from "the message ...". */
bool lane_command_read(const Message *message, LaneCommand *command, Error **error);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(LaneCommand, lane_command_clear)
