package console

import (
	"crypto/rand"
	"net/http"
	"net/url"
	"regexp"
	"strings"

	"github.com/labstack/echo/v4"
	"github.com/rs/zerolog"
	"golang.org/x/oauth2"
)

const (
	tokenCookie = "ncmp-token"
	// attemptCookie ties the issuer's answer to the browser that was sent there.
	attemptCookie  = "ncmp-sign-in"
	attemptSeconds = 600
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

func (c console) signInPage(ctx echo.Context, refused *failure) page {
	form := struct {
		Next, Why string
		AtIssuer  bool
	}{Next: "/ui", AtIssuer: c.issuer != nil}
	if path := ctx.Path(); ctx.Request().Method == http.MethodGet && path != "/ui/sign-in" && path != "/ui/callback" {
		form.Next = ctx.Request().URL.RequestURI()
	}
	if tokenOf(ctx) != "" || refused.Status != http.StatusUnauthorized {
		form.Why = refused.Details
	}
	return page{Template: "sign-in", Title: "Sign in", Data: form}
}

func signInAgain(status int, why string) error {
	return &failure{Status: status, Details: why, challenge: "Bearer"}
}

func pasteToken(ctx echo.Context) error {
	ctx.Request().Body = http.MaxBytesReader(ctx.Response(), ctx.Request().Body, 64<<10)
	token := strings.TrimPrefix(strings.TrimSpace(ctx.Request().PostFormValue("token")), "Bearer ")
	return signIn(ctx, token, ctx.Request().PostFormValue("next"), "Paste the access token alone. It can have up to 4,000 characters.")
}

// signIn only stores the token. The API judges it, on the next page and on each after that.
func signIn(ctx echo.Context, token, next, ifUnfit string) error {
	if len(token) > maxToken || !tokenForm.MatchString(token) {
		return signInAgain(http.StatusBadRequest, ifUnfit)
	}
	if !strings.HasPrefix(next, "/ui/") {
		next = "/ui"
	}
	setCookie(ctx, tokenCookie, token, 0)
	return ctx.Redirect(http.StatusSeeOther, next)
}

// callbackOf may trust the Host header, since the issuer takes only the addresses that are registered with it.
func callbackOf(ctx echo.Context) string {
	return ctx.Scheme() + "://" + ctx.Request().Host + "/ui/callback"
}

func (c console) sendToIssuer(ctx echo.Context) error {
	state, verifier := rand.Text(), oauth2.GenerateVerifier()
	address, err := c.issuer.URL(ctx.Request().Context(), callbackOf(ctx), state, verifier)
	if err != nil {
		zerolog.Ctx(ctx.Request().Context()).Warn().Err(err).Msg("cannot discover the endpoints of NCMP_OIDC_ISSUER")
		return signInAgain(http.StatusBadGateway, "The issuer cannot be reached. The gateway's log says why.")
	}
	attempt := url.Values{"state": {state}, "verifier": {verifier}}
	if next := ctx.QueryParam("next"); len(next) < maxToken/4 { // it must fit the cookie when escaped
		attempt.Set("next", next)
	}
	setCookie(ctx, attemptCookie, attempt.Encode(), attemptSeconds)
	return ctx.Redirect(http.StatusFound, address)
}

func (c console) returnFromIssuer(ctx echo.Context) error {
	var attempt url.Values
	if cookie, err := ctx.Cookie(attemptCookie); err == nil {
		attempt, _ = url.ParseQuery(cookie.Value) // one that is spoilt has no state
	}
	if state := attempt.Get("state"); state == "" || state != ctx.QueryParam("state") {
		return signInAgain(http.StatusBadRequest, "That sign-in was not started in this browser, or took over ten minutes.")
	}
	setCookie(ctx, attemptCookie, "", -1)
	if refusal := ctx.QueryParam("error"); refusal != "" {
		return signInAgain(http.StatusForbidden, shorten("The issuer has refused: "+refusal+" "+ctx.QueryParam("error_description"), 300))
	}
	token, err := c.issuer.AccessToken(ctx.Request().Context(), callbackOf(ctx), ctx.QueryParam("code"), attempt.Get("verifier"))
	if err != nil {
		zerolog.Ctx(ctx.Request().Context()).Warn().Err(err).Msg("NCMP_OIDC_ISSUER gave no token for a visitor's code")
		return signInAgain(http.StatusBadGateway, "The issuer gave no token. The gateway's log says why.")
	}
	return signIn(ctx, token, attempt.Get("next"), "The issuer's access token does not fit a cookie, which takes 4,000 characters.")
}

func signOut(ctx echo.Context) error {
	setCookie(ctx, tokenCookie, "", -1)
	return ctx.Redirect(http.StatusSeeOther, "/ui")
}

// setCookie keeps it from scripts, and from the API, which takes none.
func setCookie(ctx echo.Context, name, value string, maxAge int) {
	ctx.SetCookie(&http.Cookie{
		Name: name, Value: value, Path: "/ui", MaxAge: maxAge,
		HttpOnly: true, SameSite: http.SameSiteLaxMode, Secure: ctx.Scheme() == "https",
	})
}
