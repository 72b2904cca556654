"""The built-in methods. Every file here is imported, and registers its own.

A method takes a `SolveSearch`, and returns why it ended. It may register these traits:

- `worst_case(settings, prompt_tokens)` lists the calls that may follow the first answer, for a dry run.
  A method without one gets a default allowance, which bounds it instead.
- `templates` is the file that it starts from, where `--templates` names none.
- `uses_tests=False` says that it needs no visible tests, so that none are generated.
"""
