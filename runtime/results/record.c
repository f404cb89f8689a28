/* The same calls give a header and its rows, so that the two cannot drift apart. */
#include "runtime/results/record.h"

#include "runtime/results/traces.h"
#include "solar/report/csv.h"

Record record_start(Text *out, Notation notation, const char *kind)
{
    if (notation == NOTATION_JSON) {
        json_open_object(out, NULL);
        json_put_integer(out, "format", 1);
        json_put_string(out, "kind", kind);
    }
    return (Record){out, notation};
}

void record_text(Record record, const char *key, const char *value)
{
    if (record.notation == NOTATION_JSON)
        json_put_string(record.out, key, value);
    else
        csv_put_text(record.out, record.notation == NOTATION_CSV ? value : key);
}

void record_real(Record record, const char *key, double value)
{
    if (record.notation == NOTATION_JSON)
        json_put_known(record.out, key, value);
    else if (record.notation == NOTATION_CSV)
        csv_put_real(record.out, value);
    else
        csv_put_text(record.out, key);
}

void record_count(Record record, const char *key, int value)
{
    if (record.notation == NOTATION_JSON)
        json_put_integer(record.out, key, value);
    else if (record.notation == NOTATION_CSV)
        text_printf(record.out, "%d,", value);
    else
        csv_put_text(record.out, key);
}

void record_end(Record record)
{
    if (record.notation != NOTATION_JSON) {
        csv_end_row(record.out);
        return;
    }
    json_close_object(record.out);
    text_putc(record.out, '\n');
}
