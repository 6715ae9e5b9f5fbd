cmake_minimum_required(VERSION 3.28) # for the wheel's runtime; opsel needs 3.24
project(start C CXX)

find_package(executorch CONFIG REQUIRED) # or add_subdirectory(executorch EXCLUDE_FROM_ALL)
find_package(opsel CONFIG REQUIRED)

opsel_add_models(app_models MODELS kws=../models/keyword_spotting.pte)
opsel_add_model_tests(app_models)
add_executable(app main.c)
target_link_libraries(app PRIVATE app_models)
