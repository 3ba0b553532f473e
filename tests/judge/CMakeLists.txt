tcwatch_unit_tests(judge tcwatch_analysis tcwatch_render_json tcwatch_read_json tcwatch_render_text)

add_test(NAME public_cases COMMAND sh -c "test -f ../shared/cases.jsonl || exit 77; exec \"$0\" [cases]"
                                   $<TARGET_FILE:judge_test> WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}")
set_tests_properties(public_cases PROPERTIES SKIP_RETURN_CODE 77)
