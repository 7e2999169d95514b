package request

import (
	"fmt"
	"net/http"
	"strings"

	"example.com/ncmp/internal/problem"
)

// ErrUnknownID refuses a request for a subscription that does not exist.
var ErrUnknownID = refuse(http.StatusNotFound, "Subscription not found", "no subscription has this id")

// Invalid refuses a request that is malformed.
func Invalid(reason string, args ...any) error {
	return refuse(http.StatusBadRequest, "Invalid subscription request", reason, args...)
}

// TooLarge refuses a request that is past a limit.
func TooLarge(reason string, args ...any) error {
	return refuse(http.StatusRequestEntityTooLarge, "The subscription is too large", reason, args...)
}

// Conflict refuses a request whose id is taken.
func Conflict(reason string) error {
	return refuse(http.StatusConflict, "The subscription id is in use", "%s", reason)
}

// Full refuses a request that may be sent again later.
func Full(reason string, args ...any) error {
	return refuse(http.StatusTooManyRequests, "Too many subscriptions", reason, args...)
}

func refuse(status int, message, reason string, args ...any) error {
	return problem.New(status, message, "%s.", strings.TrimSuffix(fmt.Sprintf(reason, args...), "."))
}

// Reason is a refusal as an outcome or a dead letter words it.
func Reason(refusal *problem.Problem) string {
	return strings.TrimSuffix(refusal.Details, ".")
}
