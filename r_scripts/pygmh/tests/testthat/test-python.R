test_that("pip is given a place, and never a name", {
  expect_refusal(pygmh_install("pygmh"), "a clone")
  expect_refusal(pygmh_install(tempdir()), "a clone")
  expect_identical(pip_requirement("git@example.org:a/pygmh.git"), "pygmh @ git+ssh://git@example.org/a/pygmh.git")
  from_git <- list(RemoteType = "xgit", RemoteUrl = "https://example.org/pygmh.git", RemoteSha = "abc")
  expect_identical(pip_requirement(own_source(from_git)), "pygmh @ git+https://example.org/pygmh.git@abc")
  from_github <- list(RemoteType = "github", RemoteHost = "api.github.com", RemoteUsername = "a", RemoteRepo = "b", RemoteSha = "abc")
  expect_identical(own_source(from_github), "https://github.com/a/b@abc")
  expect_refusal(own_source(list(), tempdir()), 'pygmh_install("path/to/clone")')
})

test_that("a Python without this pygmh is refused, with the remedy", {
  python <- reticulate::py_exe()
  folder <- withr::local_tempdir()
  refusal <- function(code, variables = c(RETICULATE_PYTHON = python), before = NULL) {
    writeLines(code, file.path(folder, "pygmh.py"))
    in_new_session(bquote({
      .(before)
      cat(pygmh_available(), reticulate::py_available(), "")
      pygmh_mh_test(UCBAdmissions)
    }), c(variables, PYTHONPATH = folder, R_USER_DATA_DIR = folder))
  }
  # Python has not started, so the session can go on after pygmh_install().
  expect_match(refusal("__version__ = '0.0.1'"), "FALSE FALSE.*has pygmh 0.0.1.*pygmh_install.*Sys.unsetenv")
  expect_match(refusal("raise ImportError", c(RETICULATE_PYTHON = NA)), "FALSE FALSE.*Run pygmh_install")
  chosen <- refusal("raise ImportError", c(RETICULATE_PYTHON = NA), bquote(reticulate::use_python(.(python))))
  expect_match(chosen, "has no pygmh.*leave that call out")
  running <- refusal("__version__ = '0.0.1'", before = quote(reticulate::py_config()))
  expect_match(running, "FALSE TRUE.*has pygmh 0.0.1.*Restart R")
})
