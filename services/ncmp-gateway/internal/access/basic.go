package access

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"net/http"
	"time"

	"golang.org/x/crypto/bcrypt"

	"example.com/ncmp/internal/problem"
)

// loginPatience is how long a password waits for its turn to be checked.
const loginPatience = 5 * time.Second

func (g *Gate) byPassword(request *http.Request) (*Caller, error) {
	name, password, given := request.BasicAuth()
	if !given {
		return nil, unauthenticated("Send a name and password, as Authorization: Basic.")
	}
	all := g.clients.Get()
	a, known := all.byName[name]
	if !known {
		a = &account{hash: all.decoy}
	}
	digest := sha256.Sum256(append([]byte(password), a.hash...))
	if a.isProven(digest) {
		return &a.Caller, nil
	}
	// One check at a time, so that guesses cannot take the processors from clients that are logged in.
	ctx, cancel := context.WithTimeout(request.Context(), loginPatience)
	defer cancel()
	if g.hashing.Acquire(ctx, 1) != nil {
		return nil, problem.New(http.StatusTooManyRequests, "Too many logins are waiting", "Send the request again later.")
	}
	defer g.hashing.Release(1)
	if !a.isProven(digest) && bcrypt.CompareHashAndPassword(a.hash, []byte(password)) != nil || !known {
		return nil, unauthenticated("The name or the password is wrong.")
	}
	a.proven.Store(&digest)
	return &a.Caller, nil
}

func (a *account) isProven(digest [sha256.Size]byte) bool {
	proven := a.proven.Load()
	return proven != nil && subtle.ConstantTimeCompare(proven[:], digest[:]) == 1
}
