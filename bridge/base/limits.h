/* Every limit, and what happens at it. docs/formats.md repeats those that users meet. */
#pragma once

#include <stdint.h>

#define KIB ((int64_t)1024)
#define MIB (1024 * KIB)

/* A larger posting is rejected unread. */
#define POSTING_BYTES_MAX (8 * MIB)
/* A posting whose rows would take more, defaults and the added fields included, is rejected. */
#define POSTING_ROWS_BYTES_MAX (32 * MIB)
/* A JSON posting that nests deeper is rejected; so is a schema. */
#define NESTING_MAX 64
/* A posting with a larger encoded row is rejected, since no package could hold that row. */
#define ROW_BYTES_MAX (900 * KIB)
/* A decimal type with more digits is a configuration error. */
#define DECIMAL_DIGITS_MAX 38
/* An extract structure whose compact text is longer is a configuration error: each package carries it. */
#define SCHEMA_BYTES_MAX (64 * KIB)
/* A schema whose text is longer, blanks included, is refused unread. */
#define SCHEMA_SOURCE_BYTES_MAX (4 * MIB)
/* So is one with more JSON values, each of which takes far more memory than text. */
#define SCHEMA_VALUES_MAX 200000
/* A type with a longer name, its namespace included, is an error: each type within repeats the namespace. */
#define TYPE_NAME_BYTES_MAX 500
/* A posting in Avro that is resolved by name is rejected if it has more values, at all levels together. */
#define AVRO_VALUES_MAX 1000000
/* So is one with a longer decimal, even in a field that no datasource has. */
#define WRITTEN_DIGITS_MAX 1000
/* And one whose values take more as text, with the names and symbols that its schema gives each of them. */
#define AVRO_TEXT_BYTES_MAX (64 * MIB)
/* A document is rejected if its rows read more of it, a value counting each time that one reads it. */
#define MAPPED_BYTES_MAX (64 * MIB)
/* A reader that has compiled so much of writers' schemas, by their text, forgets them and starts anew. */
#define SCHEMA_CACHE_BYTES_MAX (2 * MIB)
/* A posting is rejected if its schema in the registry refers to more others, directly or not. */
#define SCHEMA_REFERENCES_MAX 100
/* Scratch space that one large posting made grow beyond this is given back. */
#define SCRATCH_BYTES_MAX (4 * MIB)
/* A larger configuration file is refused unread. */
#define CONFIG_BYTES_MAX (1 * MIB)

/* An LUW goes on in a new package. With its headers, a package fits a broker's default message limit. */
#define PACKAGE_BYTES_MAX 1000000
/* `luw_documents` may not be set higher. */
#define LUW_DOCUMENTS_MAX 10000
/* A batch ends early, so that its transaction stays far from the timeout. */
#define BATCH_BYTES_MAX (128 * MIB)
/* `lanes` may not be set higher. */
#define LANES_MAX 256
/* `memory` may not be set lower. */
#define MEMORY_BYTES_MIN (64 * MIB)

/* Postings gathered in memory go to the store. */
#define CHUNK_BYTES_MAX (1 * MIB)
/* With less free on the store's disk, or less than a quarter of a small disk, staging pauses. */
#define DISK_RESERVE_BYTES (256 * MIB)
/* Callers of `run` that wait for the next run; one more still starts a run, but gets no answer. */
#define RUN_CALLERS_MAX 1000

/* A longer name of the bridge, an application or a datasource is a configuration error: two make a topic's.
 */
#define NAME_CHARS_MAX 100
/* `post` gives its transaction no longer, which is all that a broker allows by default. */
#define POST_SECONDS_MAX 900
/* A file of differences that was booked longer ago is booked again. */
#define FILE_MEMORY_US ((int64_t)400 * 24 * 3600 * 1000 * 1000)
/* `extract` commits the postings so far, without its pointer, and goes on. */
#define EXTRACT_PART_SECONDS 5
/* Among an extraction's further rows, only a comparison notices two with one key. */
#define REMEMBERED_KEYS_BYTES_MAX (16 * MIB)
/* Neighbouring gaps between the numbers of change pointers are watched as one. */
#define POINTER_GAPS_MAX 200

/* A longer name for a destination is a wrong call. */
#define DESTINATION_NAME_CHARS_MAX 64
/* A destination's history forgets its oldest request. */
#define REQUEST_HISTORY_MAX 100
/* A request to a topic commits at the next LUW's edge. */
#define SINK_TRANSACTION_BYTES (16 * MIB)

/* The monitor closes further connections at once, and one that is silent for so long. */
#define MONITOR_CONNECTIONS_MAX 128U
#define MONITOR_SILENCE_SECONDS_MAX 10U
/* It leaves out an application's older runs, and a destination's older requests. */
#define MONITOR_RUNS_MAX 60
#define MONITOR_REQUESTS_MAX 12U
/* It looks for runs only so far back in the topic of events. */
#define MONITOR_EVENT_OFFSETS_MAX 5000
/* It reads no more of an application's journals, and gives only the number of the held postings before. */
#define MONITOR_JOURNAL_BYTES_MAX (32 * MIB)
/* Likewise, it only counts the held postings that have further reasons. */
#define MONITOR_REASONS_MAX 20U
/* A shorter secret is not looked for in others' messages: it would also match ordinary words. */
#define SECRET_CHARS_MIN 8

/* `diagnose` only counts further findings with the same code. */
#define FINDINGS_OF_A_KIND_MAX 20
/* `diagnose` leaves the earliest structure out of its report. */
#define DIAGNOSED_STRUCTURES_MAX 100
/* `diagnose` says nothing of older runs. */
#define RECENT_HOURS 24
/* Sorted rows go to scratch space, and come back, in pieces of this size. */
#define SORT_PAGE_BYTES (64 * KIB)
/* Rows gathered in memory go to a request's file; in Avro, as one block. */
#define FILE_BLOCK_BYTES (256 * KIB)
/* One more `setup load` in a generation is refused. */
#define SETUP_LOADS_MAX 5000
/* A CSV file whose header comes after more lines, or does not start within these bytes, is refused. */
#define CSV_TITLE_LINES_MAX 100
#define CSV_HEAD_BYTES_MAX (256 * KIB)
/* A longer line in a JSON Lines file of rows is refused. */
#define ROW_LINE_BYTES_MAX (8 * MIB)
/* An Avro file with a larger block is refused. */
#define AVRO_BLOCK_BYTES_MAX (64 * MIB)
/* `check` may not be asked to show more rows. */
#define CHECKED_ROWS_SHOWN_MAX 10000

/* `new` may not be asked for more samples. It takes none after so many bytes, or so long on a topic. */
#define SAMPLES_MAX 100000
#define SAMPLE_BYTES_MAX (16 * MIB)
#define SAMPLING_SECONDS_MAX 15
/* `new` leaves out further datasources, further fields of one, and values with a longer JSON Pointer. */
#define DRAFT_DATASOURCES_MAX 20
#define DRAFT_FIELDS_MAX 250
#define DRAFT_PATH_BYTES_MAX 200
/* It cuts a longer name short, which PostgreSQL would do too. */
#define DRAFT_NAME_CHARS_MAX 56
/* Of a datasource's further omissions, and of further samples that do not fit, it gives only the number. */
#define DRAFT_REMARKS_MAX 20

/* A batch ends early once so much waits to go into the lane's journal. */
#define JOURNAL_CHANGES_BYTES_MAX (8 * MIB)
/* A rejection's reason is cut short. */
#define REASON_BYTES_MAX (4 * KIB)
/* Documents whose Kafka keys agree this far are held together. */
#define HELD_KEY_BYTES_MAX KIB
/* Where postings are confirmed, one with a longer `id` is rejected. */
#define POSTING_ID_BYTES_MAX 256
/* `max_held` may not be set higher: a lane keeps about 200 bytes in memory for each. */
#define HELD_MAX 1000000
/* A confirmation whose posting has not come is forgotten after this, or after `confirm_timeout` if that is
 * longer. */
#define EARLY_CONFIRMATION_US ((int64_t)24 * 3600 * 1000 * 1000)

/* Where images are derived: a document whose rows take more is rejected, since they are one record of the
 * journal. */
#define IMAGE_BYTES_MAX (4 * MIB)
/* There, a posting is also rejected if its document, or its row's key, is a longer text. */
#define IMAGE_NAME_BYTES_MAX 1000
/* A deleted document is remembered so long, and `setup finish` is refused so long after `begin`. */
#define DELETION_MEMORY_US ((int64_t)30 * 24 * 3600 * 1000 * 1000)
/* A source transaction whose rows take more is split between documents. */
#define TRANSACTION_BYTES_MAX POSTING_BYTES_MAX
/* A source transaction is remembered so long, by the source's clock and by ours, to know its events if they
 * come again. */
#define TRANSACTION_MEMORY_US ((int64_t)24 * 3600 * 1000 * 1000)
/* Of a source transaction's further events, repeats are not recognized, and so are published again. */
#define TRANSACTION_PRINTS_MAX 100000
/* A truncate goes on in the next batch. */
#define TRUNCATE_STEP_ROWS 10000
#define TRUNCATE_STEP_BYTES (4 * MIB)
/* Rows of a setup go to a lane in commands of about this size. */
#define SEED_COMMAND_BYTES (512 * KIB)
