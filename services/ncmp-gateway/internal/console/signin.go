package console

import (
	"net/http"
	"regexp"
	"strings"

	"github.com/labstack/echo/v4"
)

const (
	tokenCookie = "ncmp-token"
	// maxToken leaves room for the name within the 4,096 bytes that browsers keep of a cookie.
	maxToken = 4000
)

var tokenForm = regexp.MustCompile(`^[\w.~+/=-]+$`)

// tokenOf returns the bearer token that the user has signed in with, if any.
func tokenOf(ctx echo.Context) string {
	cookie, err := ctx.Cookie(tokenCookie)
	if err != nil {
		return ""
	}
	return cookie.Value
}

func signInPage(ctx echo.Context, refused *failure) page {
	form := struct{ Next, Why string }{Next: "/ui"}
	if ctx.Request().Method == http.MethodGet {
		form.Next = ctx.Request().URL.RequestURI()
	}
	if tokenOf(ctx) != "" || refused.Status != http.StatusUnauthorized {
		form.Why = refused.Details
	}
	return page{Template: "sign-in", Title: "Sign in", Data: form}
}

// signIn only stores the token. The API judges it, on the next page and on each after that.
func signIn(ctx echo.Context) error {
	ctx.Request().Body = http.MaxBytesReader(ctx.Response(), ctx.Request().Body, 64<<10)
	token := strings.TrimPrefix(strings.TrimSpace(ctx.Request().PostFormValue("token")), "Bearer ")
	if len(token) > maxToken || !tokenForm.MatchString(token) {
		return &failure{Status: http.StatusBadRequest, Details: "Paste the access token alone. It can have up to 4,000 characters.", challenge: "Bearer"}
	}
	next := ctx.Request().PostFormValue("next")
	if !strings.HasPrefix(next, "/ui/") {
		next = "/ui"
	}
	setToken(ctx, token, 0)
	return ctx.Redirect(http.StatusSeeOther, next)
}

func signOut(ctx echo.Context) error {
	setToken(ctx, "", -1)
	return ctx.Redirect(http.StatusSeeOther, "/ui")
}

// setToken keeps the cookie from scripts, and from the API, which takes none.
func setToken(ctx echo.Context, token string, maxAge int) {
	ctx.SetCookie(&http.Cookie{
		Name: tokenCookie, Value: token, Path: "/ui", MaxAge: maxAge,
		HttpOnly: true, SameSite: http.SameSiteLaxMode, Secure: ctx.Scheme() == "https",
	})
}
