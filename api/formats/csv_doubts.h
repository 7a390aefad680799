/* Refusals of text tables that could be read two ways. */
#ifndef API_FORMATS_CSV_DOUBTS_H
#define API_FORMATS_CSV_DOUBTS_H

#include "api/formats/csv_style.h"

/* A cell that a message may quote. */
typedef struct csv_place {
    text cell; /* its data is NULL if there is none */
    int64_t line;
} csv_place;

/* What one pass over the table has found. */
typedef struct csv_survey {
    api_job *job;
    const char *name; /* of the tensor */
    const csv_style *style;
    int64_t count, columns; /* the cells of the whole table, and of its first row */
    csv_place comma, point; /* the first cell with each mark; points count only among semicolons */
    csv_place leading_zero; /* the first such cell after a separating comma */
    bool has_fraction;      /* some mark cannot be one that groups thousands */
    bool has_unmarked;      /* some cell has no mark */
    bool has_minus_zero;
} csv_survey;

/* Fails with the line, the cell and the complaint. */
bool csv_refuse_cell(const csv_survey *seen, int code, csv_place p, const char *complaint);

/* Refuses a table in which a comma or a point could mean two things. */
bool csv_check_marks(const csv_survey *seen);

/* Refuses a table whose first row or column may not be data. */
bool csv_check_names(const csv_survey *seen);

#endif
