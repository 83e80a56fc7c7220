# Answers session.py, which describes the messages. The user's code has the global environment.
local(envir = new.env(parent = baseenv()), {
  link <- socketConnection(
    "127.0.0.1", as.integer(Sys.getenv("XSMOOTH_PORT")),
    open = "r+b", blocking = TRUE, timeout = 30 * 86400
  )
  writeBin(charToRaw(Sys.getenv("XSMOOTH_TOKEN")), link)

  receive <- function() {
    size <- readBin(link, "integer")
    if (!length(size)) quit(save = "no")
    bytes <- rawConnection(readBin(link, "raw", size))
    on.exit(close(bytes))
    text <- function() `Encoding<-`(readBin(bytes, "character"), "UTF-8")
    fields <- list()
    while (length(name <- readBin(bytes, "character"))) {
      kind <- text()
      shape <- readBin(bytes, "integer", 2)
      fields[name] <- list(switch(kind,
        null = NULL,
        text = rawToChar(readBin(bytes, "raw", shape[1])),
        logical = as.logical(readBin(bytes, "double", shape[1])),
        numbers = readBin(bytes, "double", shape[1]),
        matrix = matrix(readBin(bytes, "double", prod(shape)), shape[1], byrow = TRUE)
      ))
      if (kind == "text") Encoding(fields[[name]]) <- "UTF-8"
    }
    fields
  }

  send <- function(fields) {
    terminated <- function(text) c(charToRaw(enc2utf8(text)), as.raw(0))
    parts <- Map(function(name, value) {
      is_text <- is.character(value)
      content <- if (is_text) charToRaw(enc2utf8(value)) else writeBin(as.double(value), raw())
      shape <- c(length(if (is_text) content else value), 0L)
      kind <- if (is_text) "text" else "numbers"
      c(terminated(name), terminated(kind), writeBin(shape, raw()), content)
    }, names(fields), fields)
    bytes <- unlist(parts, use.names = FALSE)
    writeBin(c(writeBin(length(bytes), raw()), bytes), link)
  }

  refuse <- function(...) stop(errorCondition(paste0(...), class = "mistake"))

  # A function's answer as named vectors of numbers.
  flattened <- function(answer) {
    if (is.null(answer) || identical(is.na(answer), TRUE)) stop("it returned NA or NULL")
    if (!is.list(answer) && length(answer) == 1) {
      refuse("it returned one number. For a test, return list(p_value = p).")
    }
    if (!is.list(answer)) answer <- list(values = answer)
    known <- c("values", "lower", "upper", "band", "bandwidth", "p_value", "extras")
    if (is.null(names(answer)) || !all(names(answer) %in% known)) {
      refuse(
        "it must return the curve, or a list with some of ", toString(known), "; got a list with ",
        if (is.null(names(answer))) "no names" else toString(utils::head(names(answer), 8)), "."
      )
    }
    band <- answer[["band"]]
    if (is.matrix(band)) band <- asplit(band, 2)
    if (!length(band) %in% c(0, 2)) refuse("its band must have a lower and an upper limit.")
    extras <- as.list(answer[["extras"]])
    if (length(extras) && is.null(names(extras))) refuse("its extras must have names.")
    fields <- answer[setdiff(names(answer), c("band", "extras"))]
    fields[sprintf("band %d", seq_along(band))] <- band
    fields[sprintf("extra %s", names(extras))] <- extras
    fields <- Filter(Negate(is.null), fields)
    for (name in names(fields)) {
      if (!is.numeric(fields[[name]]) && !is.logical(fields[[name]])) {
        refuse("its ", name, " must be numbers; got a ", class(fields[[name]])[1], ".")
      }
    }
    fields
  }

  respond <- function(request) {
    if (!is.null(code <- request[[".code"]])) {
      set.seed(1)
      eval(parse(text = code, encoding = "UTF-8", keep.source = FALSE), globalenv())
      return(list(version = as.character(getRversion())))
    }
    fit <- get0(request[[".name"]], globalenv(), mode = "function", inherits = FALSE)
    if (is.null(fit)) {
      refuse("it defines no function ", request[[".name"]], ". It has: ", toString(ls(globalenv())))
    }
    if (is.null(request[[".seed"]])) {
      # Whether each argument lacks a default.
      lacks <- lapply(formals(fit), function(default) identical(default, quote(expr = )))
      return(c(list(.described = TRUE), lacks))
    }
    set.seed(request[[".seed"]])
    x <- request[[".x"]]
    y <- request[[".y"]]
    grid <- request[[".grid"]]
    call <- as.call(c(alist(fit, x, y, grid), request[!startsWith(names(request), ".")]))
    started <- Sys.time()
    answer <- eval(call)
    seconds <- unclass(Sys.time()) - unclass(started)
    c(flattened(answer), .seconds = seconds)
  }

  repeat {
    request <- receive()
    send(tryCatch(
      suppressWarnings(suppressPackageStartupMessages(respond(request))),
      packageNotFoundError = function(error) list(.package = error$package),
      mistake = function(error) list(.mistake = conditionMessage(error)),
      error = function(error) list(.error = paste(conditionMessage(error), collapse = " "))
    ))
    flush(stdout())
  }
})
