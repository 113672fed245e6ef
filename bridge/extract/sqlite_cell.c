#include "extract/sqlite_cell.h"

#define DRIVER_DIGITS 15

/* From this size on, a REAL needs more than the driver's digits. Below it those reach a decimal's last place,
 * and more would only show the noise of binary fractions, as in 0.1 + 0.2. The caller frees it. */
static char *exact_from(const Field *field)
{
    if (field->type.meaning == MEANING_DECIMAL)
        return g_strdup_printf("1e%d", DRIVER_DIGITS - field->type.decimal.scale);
    if (field->type.form == FORM_INT || field->type.form == FORM_LONG)
        return g_strdup_printf("1e%d", DRIVER_DIGITS);
    return g_strdup("0");
}

char *sqlite_cell_expression(const char *column, const Field *field)
{
    g_autofree char *size = exact_from(field);
    GString *sql = g_string_new(
        "CASE WHEN typeof($column) = 'blob' OR (typeof($column) = 'text' AND instr($column, char(0)) > 0) "
        "THEN '" SQLITE_CELL_UNREADABLE "' "
        "WHEN typeof($column) <> 'real' OR abs($column) < $size OR CAST(CAST($column AS TEXT) AS REAL) = "
        "$column "
        "THEN CAST($column AS TEXT) "
        "WHEN CAST(printf('%!.16g', $column) AS REAL) = $column THEN printf('%!.16g', $column) "
        "WHEN CAST(printf('%!.17g', $column) AS REAL) = $column THEN printf('%!.17g', $column) "
        "ELSE quote($column) END");
    g_string_replace(sql, "$size", size, 0);
    g_string_replace(sql, "$column", column, 0);
    return g_string_free(sql, false);
}
