# Finding, installing and starting the Python package, which does all the arithmetic.

session <- new.env()

# R evaluates this while it installs the package, in the package's source folder.
installed_from <- normalizePath(file.path(getwd(), "..", ".."), "/", mustWork = FALSE)

own_version <- function() unname(getNamespaceVersion("pygmh"))

own_environment <- function() file.path(tools::R_user_dir("pygmh"), paste0("python-", own_version()))

python_in <- function(environment) {
  file.path(environment, if (.Platform$OS.type == "windows") "Scripts/python.exe" else "bin/python")
}

# Asked in another process, since R can start only one Python in a session. NA if there is none.
version_in <- function(python) {
  if (!isTRUE(file.exists(python))) return(NA_character_)
  code <- shQuote("import pygmh; print(pygmh.__version__)")
  said <- suppressWarnings(system2(python, c("-P", "-c", code), stdout = TRUE, stderr = FALSE))
  if (is.null(attr(said, "status")) && length(said)) said[length(said)] else NA_character_
}

# The Python that reticulate would start, without letting it download or create one.
discovered_python <- function() {
  quiet <- c(RETICULATE_USE_MANAGED_VENV = "no", RETICULATE_AUTOCREATE_PACKAGE_VENV = "false")
  before <- Sys.getenv(names(quiet), NA)
  on.exit(for (name in names(before)) {
    if (is.na(before[name])) Sys.unsetenv(name) else do.call(Sys.setenv, as.list(before[name]))
  })
  do.call(Sys.setenv, as.list(quiet))
  tryCatch(reticulate::py_discover_config(), error = function(e) NULL)
}

refuse_python <- function(python, version, remedy) {
  found <- if (is.null(python)) {
    "No Python was found."
  } else if (!file.exists(python)) {
    sprintf("There is no Python at %s.", python)
  } else {
    sprintf("The Python at %s has %s.", python, if (is.na(version)) "no pygmh" else paste("pygmh", version))
  }
  needed <- sprintf("This package needs the Python package pygmh %s.", own_version())
  if (!file.exists(python_in(own_environment()))) {
    remedy <- c("Run pygmh_install() once, which puts it in an environment of its own.", remedy)
  }
  stop(errorCondition(paste(c(needed, found, remedy), collapse = "\n"), class = "pygmh_PythonError"))
}

# A Python that the user has chosen is used or refused, and never replaced.
choose_python <- function() {
  named <- path.expand(Sys.getenv("RETICULATE_PYTHON"))
  found <- if (nzchar(named)) list(python = named, forced = "RETICULATE_PYTHON") else discovered_python()
  python <- found$python
  version <- version_in(python)
  if (!identical(version, own_version())) {
    chooser <- or_else(found$forced, "")
    remedy <- if (chooser %in% c("RETICULATE_PYTHON", "RETICULATE_PYTHON_ENV")) {
      sprintf('%s names that Python: run Sys.unsetenv("%s").', chooser, chooser)
    } else if (grepl("^use_python(\\(\\))? function", chooser)) {
      "use_python() chose that Python: restart R, and leave that call out."
    }
    own <- python_in(own_environment())
    if (length(remedy) || !file.exists(own)) refuse_python(python, version, remedy)
    python <- own
  }
  if (!nzchar(named)) reticulate::use_python(python, required = TRUE)
}

start_python <- function() {
  was_running <- reticulate::py_available()
  if (!was_running) choose_python()
  version <- tryCatch(reticulate::import("pygmh")$`__version__`, python.builtin.Exception = function(e) NA)
  if (!identical(version, own_version())) {
    remedy <- if (was_running) "Restart R, and call pygmh before anything else starts Python." else
      "Restart R, and run pygmh_install()."
    refuse_python(reticulate::py_config()$python, version, remedy)
  }
  session$is_started <- TRUE
}

pygmh_module <- function(name = "pygmh") {
  if (is.null(session$is_started)) start_python()
  reticulate::import(name, convert = FALSE)
}

pygmh_available <- function() {
  tryCatch(!is.null(pygmh_module()), pygmh_PythonError = function(e) FALSE)
}

# What Python does for this package, beyond pygmh's public names.
values <- function() pygmh_module("pygmh.r.values")

pygmh_demo_file <- function() reticulate::py_str(values()$DEMO)

is_clone <- function(folder) all(file.exists(file.path(folder, c("pyproject.toml", "pygmh/__init__.py"))))

# The clone or the commit that this package came from. remotes and pak write the Remote fields.
own_source <- function(fields = utils::packageDescription("pygmh"), folder = installed_from) {
  type <- c(fields$RemoteType, "")[1]
  if (type == "local") folder <- dirname(dirname(c(fields$RemoteUrl, sub("^local::", "", fields$RemotePkgRef))[1]))
  address <- if (type %in% c("git", "git2r", "xgit")) {
    fields$RemoteUrl
  } else if (type %in% c("github", "gitlab")) {
    host <- sub("/api/v3$", "", sub("^api[.]", "", fields$RemoteHost))
    sprintf("https://%s/%s/%s", host, fields$RemoteUsername, fields$RemoteRepo)
  }
  if (length(address)) {
    if (dir.exists(address)) address <- paste0("file://", normalizePath(address, "/"))
    return(paste0(as_url(address), "@", fields$RemoteSha))
  }
  if (is_clone(folder)) return(folder)
  stop(pygmh_InputError(
    "The clone that this package came from was not found. Give a clone, a git URL or a wheel, as in ",
    'pygmh_install("path/to/clone"). If a Python has pygmh already, set RETICULATE_PYTHON to it.'
  ))
}

as_url <- function(address) sub("^([^/@:]+@[^/:]+):", "ssh://\\1/", sub("^git[+]", "", address))

# pygmh is not on PyPI, where its name could be anyone's. So pip gets a place, and never a name.
pip_requirement <- function(source) {
  if (is.character(source) && length(source) == 1 && !is.na(source)) {
    if (grepl("^[a-z]+://", as_url(source))) return(paste0("pygmh @ git+", as_url(source)))
    if (is_clone(source) || (utils::file_test("-f", source) && grepl("[.](whl|tar[.]gz)$", source))) {
      return(normalizePath(source))
    }
  }
  stop(pygmh_InputError("source must be the folder of a clone of pygmh, its git URL, or a wheel."))
}

pygmh_install <- function(source = NULL, python = NULL) {
  requirement <- pip_requirement(if (is.null(source)) own_source() else source)
  if (is.null(python)) python <- reticulate::virtualenv_starter(">=3.11")
  if (is.null(python)) python <- reticulate::install_python("3.12:latest")
  environment <- own_environment()
  own <- python_in(environment)
  message("Installing ", requirement, " into ", environment, ". This takes a few minutes.")
  problem <- if (system2(python, c("-m", "venv", "--clear", shQuote(environment)))) {
    paste(python, "could not make an environment. Name another Python, of 3.11 or later, in `python`.")
  } else if (system2(own, c("-m", "pip", "install", "--quiet", shQuote(requirement)))) {
    "pip could not install pygmh. Its own message is above."
  } else if (!identical(version <- version_in(own), own_version())) {
    sprintf("That source has pygmh %s, and this package needs %s. Install both from one source.", version, own_version())
  }
  if (!is.null(problem)) {
    unlink(environment, recursive = TRUE)
    stop(errorCondition(problem, class = "pygmh_PythonError"))
  }
  message("pygmh ", own_version(), " is ready.")
  invisible(own)
}
