/* Guesses which columns identify a document or a row. */
#pragma once

#include "draft/sketch.h"

/* The column that most likely names each row's document, which is a `noun`; NULL if none can. */
Column *identity_of_document(const Sketch *sketch, const char *noun);
/* Whether its name or the messages' keys speak for that choice, and it is not merely the least bad. */
bool identity_is_likely(const Sketch *sketch, const Column *column, const char *noun);
/* Whether its value is the message's key wherever there is one, and there is one somewhere. */
bool identity_is_message_key(const Sketch *sketch, const Column *column);
/* A column outside the key that is named like a line's number; NULL if there is none. */
Column *identity_of_line(const Sketch *sketch);
/* Whether every row has a value there that can be part of a key. */
bool identity_can_be_key(const Sketch *sketch, const Column *column);
/* Whether, of the key's columns, those in the row tell the rows of each group apart. */
bool identity_key_is_unique(const Sketch *sketch);
/* Makes it the next column of the key. Text stays text there, so that "1.0" and "1.00" stay apart. */
void identity_add_to_key(Sketch *sketch, Column *column);
