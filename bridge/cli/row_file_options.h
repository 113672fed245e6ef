/* The options of every command that reads a file of rows. */
#pragma once

#include "cli/command.h"
#include "source/row_file.h"

/* clang-format off */
#define ROW_FILE_OPTIONS \
    {"format", OPTION_TEXT, "csv|jsonl|avro", NULL, "by default it follows the file's ending, else csv"}, \
    {"encoding", OPTION_TEXT, "NAME", NULL, "of a text file that is not UTF-8, such as windows-1252 or utf-16"}, \
    {"delimiter", OPTION_TEXT, "CHARACTER", NULL, "between CSV cells; by default what the header shows"}, \
    {"decimal", OPTION_TEXT, "point|comma", NULL, "the decimal mark, which settles numbers such as 1,234"}, \
    {"date-order", OPTION_TEXT, "dmy|mdy", NULL, "settles dates such as 03/04/2026"}
/* clang-format on */

static inline RowFileOptions row_file_options(const Invocation *call)
{
    return (RowFileOptions){invocation_text(call, "format"), invocation_text(call, "encoding"),
                            invocation_text(call, "delimiter"), invocation_text(call, "decimal"),
                            invocation_text(call, "date-order")};
}
