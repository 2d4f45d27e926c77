// Each kernel in this folder is built twice: with its one bug, and repaired.
#pragma once

#if REPAIRED
#define BUG(wrong, right) right
#else
#define BUG(wrong, right) wrong
#endif

#define MISSING(statement) BUG(, statement)
