# Keeps a caller's arguments whole. A CMake list splits an item at each semicolon, joins two items
# at a lone bracket and drops an empty one, and a selector may be JSON or any file's name. So the
# public functions encode those characters as %XX, and opsel decodes them.

# Sets `out` to `text` in a form that is one item of a list, and needs no escape in JSON.
function(_opsel_encode out text)
  string(REPLACE "%" "%25" text "${text}")
  string(REPLACE "\\" "%5C" text "${text}")
  string(REPLACE ";" "%3B" text "${text}")
  string(REPLACE "[" "%5B" text "${text}")
  string(REPLACE "]" "%5D" text "${text}")
  string(REPLACE "\"" "%22" text "${text}")
  if(text STREQUAL "")
    set(text "%00")
  endif()
  set(${out} "${text}" PARENT_SCOPE)
endfunction()

# Sets `out` to the text that was encoded. A list of encoded items gives an ordinary list.
function(_opsel_decode out text)
  string(REPLACE "%00" "" text "${text}")
  string(REPLACE "%22" "\"" text "${text}")
  string(REPLACE "%5D" "]" text "${text}")
  string(REPLACE "%5B" "[" text "${text}")
  string(REPLACE "%3B" ";" text "${text}")
  string(REPLACE "%5C" "\\" text "${text}")
  string(REPLACE "%25" "%" text "${text}")
  set(${out} "${text}" PARENT_SCOPE)
endfunction()

# Sets `out` to the encoded items of the ordinary list `items`.
function(_opsel_encode_list out items)
  set(encoded "")
  foreach(item IN LISTS items)
    _opsel_encode(item "${item}")
    list(APPEND encoded "${item}")
  endforeach()
  set(${out} "${encoded}" PARENT_SCOPE)
endfunction()

# Sets `out` to the `count` arguments of the enclosing function, encoded. Only a macro can see them.
macro(_opsel_encode_arguments out count)
  set(${out} "")
  foreach(_opsel_index RANGE ${count})
    if(_opsel_index LESS ${count})
      _opsel_encode(_opsel_word "${ARGV${_opsel_index}}")
      list(APPEND ${out} "${_opsel_word}")
    endif()
  endforeach()
endmacro()
