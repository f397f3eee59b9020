/* The words that open a line about something that a check has left out. The fleet writes such
 * lines, and the command knows them by these words, and prints them apart from the others. */
#pragma once

#define NOT_CHECKED_IN_DETAIL "not checked: "
#define NOT_CHECKED_IN_WARNING "not checked by "
/* It takes the check's name and what was left out. SQL's format() is given it too. */
#define NOT_CHECKED_WARNING_FORMAT NOT_CHECKED_IN_WARNING "%s: %s"
