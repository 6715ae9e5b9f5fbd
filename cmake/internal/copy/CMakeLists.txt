# The folder of one copied library. CMake keeps some flags by folder, so only a folder of its own
# can give the copy those of the original and none of the caller's. See folder_settings.cmake.
_opsel_flag_variables(variables)
foreach(variable IN LISTS variables)
  get_directory_property(value DIRECTORY "${original_folder}" DEFINITION ${variable})
  set(${variable} "${value}")
endforeach()
set(CMAKE_INCLUDE_CURRENT_DIR OFF)
remove_definitions(${flags_to_remove})
add_definitions(${flags_to_add})
add_library(${target} ${type})
