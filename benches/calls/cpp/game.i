%module game
%{
#include "game.hpp"
%}

%include <typemaps.i>
%apply (float *INPUT, int) { (const float *values, int count) };

%typemap(in, checkfn="lua_isstring") (const char *text, std::size_t length) {
    $1 = (char *)lua_tolstring(L, $input, &$2);
}

%include "game.hpp"
