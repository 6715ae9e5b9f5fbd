# A build step of opsel_add_model_tests. The script that includes it sets its variables.

if(selection STREQUAL "")
  set(OPSEL_MODELS "${model}")
else()
  include("${selection}")
endif()
list(TRANSFORM weights PREPEND "--weights=")
execute_process(
  COMMAND "${OPSEL_EXECUTABLE}" embed-models "${source}" ${embedding} ${weights} -- ${OPSEL_MODELS}
  COMMAND_ERROR_IS_FATAL ANY
)
# opsel leaves an unchanged source alone, and the build tool must see that this step has run.
file(TOUCH "${source}")
