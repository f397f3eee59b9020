reflex_component(cli EXCEPT pack USES proto PkgConfig::popt)
set(examples ${PROJECT_SOURCE_DIR}/examples)
reflex_embed(cli starter_files ${examples} ${examples}/reflexes/sandbox/summarize_invoice.py
             ${examples}/tests/reflex/summarize_invoice_tests.py
             ${examples}/environments/dev/inputs.json ${examples}/environments/prod/inputs.json
             ${examples}/config/self_coding_thresholds.yaml)
reflex_program(reflex cli bin)
