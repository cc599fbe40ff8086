#include "compiler/python/literal.h"
