package inspect

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"mime"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/greenroom/greenroom"
	"github.com/greenroom/greenroom/internal/asset"
	"github.com/greenroom/greenroom/internal/probe"
	"github.com/greenroom/greenroom/pool"
)

// request reads parameters. It keeps the first fault in err, so that one check serves for all.
type request struct {
	// ctx ends with the request's patience, and browser only when that has gone.
	ctx, browser context.Context
	form         url.Values
	err          error
}

// renewed returns the same request with all of its patience, for an answer that takes many ticks.
func (r *request) renewed() (*request, context.CancelFunc) {
	again := *r
	ctx, cancel := context.WithTimeout(r.browser, probe.Patience)
	again.ctx = ctx
	return &again, cancel
}

func (r *request) refuse(format string, arguments ...any) {
	if r.err == nil {
		r.err = refusal(http.StatusBadRequest, format, arguments...)
	}
}

func parameter[T any](asked *request, name, want string, parse func(string) (T, error)) T {
	value, err := parse(asked.form.Get(name))
	switch {
	case !asked.form.Has(name):
		asked.refuse("the parameter %q is missing", name)
	case err != nil:
		asked.refuse("the parameter %q must be %s, not %.80q", name, want, asked.form.Get(name))
	}
	return value
}

// optional reads a parameter that may be left out.
func optional[T any](asked *request, name string, read func(string) T, otherwise T) T {
	if !asked.form.Has(name) {
		return otherwise
	}
	return read(name)
}

func (r *request) text(name string) string {
	return parameter(r, name, "text", func(text string) (string, error) { return text, nil })
}

func (r *request) integer(name string) int {
	return parameter(r, name, "a whole number", strconv.Atoi)
}

func (r *request) boolean(name string) bool {
	return parameter(r, name, "true or false", strconv.ParseBool)
}

func (r *request) number(name string) float64 {
	return parameter(r, name, "a finite number", func(text string) (float64, error) {
		number, err := strconv.ParseFloat(text, 64)
		if math.IsNaN(number) || math.IsInf(number, 0) {
			err = strconv.ErrRange
		}
		return number, err
	})
}

// readOrder returns nil unless the parameter "sort" names an order, after a minus for its reverse.
func readOrder[Row any](asked *request, orders map[string]func(a, b Row) int) func(a, b Row) int {
	name, descending := strings.CutPrefix(asked.form.Get("sort"), "-")
	order := orders[name]
	if order == nil && name != "" {
		asked.refuse(`the parameter "sort" must be one of %s, not %.80q`, strings.Join(slices.Sorted(maps.Keys(orders)), ", "), name)
	}
	if order == nil || !descending {
		return order
	}
	return func(a, b Row) int { return order(b, a) }
}

// statusError is an error that knows its HTTP status.
type statusError struct {
	error
	status int
}

func refusal(status int, format string, arguments ...any) error {
	return statusError{fmt.Errorf(format, arguments...), status}
}

func statusOf(err error) int {
	if known, ok := errors.AsType[statusError](err); ok {
		return known.status
	}
	for cause, status := range statuses {
		if errors.Is(err, cause) {
			return status
		}
	}
	return http.StatusInternalServerError
}

var statuses = map[error]int{
	greenroom.ErrUnknownName: http.StatusNotFound,
	asset.ErrLocation:        http.StatusBadRequest,
	pool.ErrNotRegistered:    http.StatusNotFound,
	pool.ErrDestroyed:        http.StatusNotFound,
	greenroom.ErrClosed:      http.StatusGone,
	probe.ErrNotTicking:      http.StatusServiceUnavailable,
	probe.ErrBusy:            http.StatusServiceUnavailable,
	context.DeadlineExceeded: http.StatusServiceUnavailable,
}

// file is an answer that is not JSON. With a name, it is a download.
type file struct {
	contentType, name string
	data              []byte
}

func respond(w http.ResponseWriter, answer any, err error) {
	body, isFile := answer.(file)
	if err == nil && answer == nil {
		w.WriteHeader(http.StatusNoContent)
		return
	}
	if err == nil && !isFile {
		body.contentType = "application/json"
		body.data, err = json.Marshal(answer)
	}
	if err != nil {
		http.Error(w, err.Error(), statusOf(err))
		return
	}
	w.Header().Set("Content-Type", body.contentType)
	if body.name != "" {
		w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": body.name}))
	}
	// A browser that has gone needs no answer.
	_, _ = w.Write(body.data)
}
