// Package console serves the web console. It holds no data and has no rights: each page is drawn
// from calls to the REST API with the user's own login, so it shows what the API would.
package console

import (
	"bytes"
	"cmp"
	"embed"
	"errors"
	"html/template"
	"net/http"
	"strings"
	"time"

	"github.com/labstack/echo/v4"

	"example.com/ncmp/services/ncmp-gateway/internal/access"
)

//go:embed pages assets
var files embed.FS

// contentPolicy would stop markup from running or loading anything, should some get through.
const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"form-action 'self'; frame-ancestors 'none'; base-uri 'none'"

// A page is a template's name, with what it shows.
type page struct {
	Template, Title string
	Data            any
	// Live pages are fetched again by live.js.
	Live bool

	status int
}

type console struct {
	api       http.Handler
	templates *template.Template
	// issuer is nil unless visitors can sign in at one.
	issuer *access.SignIn
}

// Mount adds /ui to the server whose API it shows.
func Mount(e *echo.Echo, gate *access.Gate) {
	c := console{api: e, templates: template.Must(template.New("").Funcs(formats()).ParseFS(files, "pages/*.html")), issuer: gate.SignIn()}
	ui := e.Group("/ui", c.protect, c.showFailures)
	ui.GET("", c.show(overview))
	ui.GET("/", func(ctx echo.Context) error { return ctx.Redirect(http.StatusFound, "/ui") })
	ui.GET("/inventory", c.show(inventory))
	ui.GET("/handle", c.show(device))
	ui.GET("/handle/history", c.show(history))
	ui.GET("/handle/diff", c.show(difference))
	ui.POST("/handle/sync", c.show(syncDevice))
	ui.GET("/requests", c.show(requests))
	ui.GET("/requests/:id", c.show(request))
	ui.GET("/requests/:id/targets", c.show(targets))
	ui.GET("/requests/:id/results/:number", c.show(result))
	ui.POST("/requests/:id/cancel", c.show(cancelRequest))
	ui.GET("/rollouts", c.show(rollouts))
	ui.GET("/rollouts/new", c.show(newRollout))
	ui.POST("/rollouts/new", c.show(planRollout))
	ui.GET("/rollouts/:id", c.show(rollout))
	ui.GET("/rollouts/:id/devices", c.show(rolloutDevices))
	ui.POST("/rollouts/:id/:command", c.show(commandRollout))
	ui.GET("/queries", c.show(fleetQuery))
	ui.GET("/audits", c.show(audits))
	ui.GET("/audits/:name", c.show(baseline))
	ui.GET("/subscriptions", c.show(subscriptions))
	ui.GET("/subscription", c.show(subscription))
	ui.GET("/subscription/changes", c.show(subscriptionChanges))
	ui.GET("/previews", c.show(previews))
	ui.GET("/previews/:namespace/:id", c.show(preview))
	ui.GET("/dead-letters", c.show(deadLetters))
	ui.GET("/dead-letters/:id", c.show(deadLetter))
	ui.POST("/dead-letters/:id/replay", c.show(replayLetter))
	ui.POST("/sign-in", pasteToken)
	ui.POST("/sign-out", signOut)
	if c.issuer != nil {
		ui.GET("/sign-in", c.sendToIssuer)
		ui.GET("/callback", c.returnFromIssuer)
	}
	ui.StaticFS("/assets/", echo.MustSubFS(files, "assets"))
}

func (console) protect(next echo.HandlerFunc) echo.HandlerFunc {
	return func(ctx echo.Context) error {
		header := ctx.Response().Header()
		header.Set(echo.HeaderContentSecurityPolicy, contentPolicy)
		header.Set(echo.HeaderXContentTypeOptions, "nosniff")
		header.Set(echo.HeaderReferrerPolicy, "same-origin")
		header.Set(echo.HeaderCacheControl, "no-store")
		return next(ctx)
	}
}

const userKey = "console user"

// show renders what load returns, unless that has answered by itself, as with a redirect or a download.
func (c console) show(load func(visit) (page, error)) echo.HandlerFunc {
	return func(ctx echo.Context) error {
		v, err := newVisit(ctx, c.api)
		if err != nil {
			return err
		}
		ctx.Set(userKey, v.user)
		p, err := load(v)
		if err != nil || ctx.Response().Committed {
			return err
		}
		return c.render(ctx, cmp.Or(p.status, http.StatusOK), p)
	}
}

func (c console) showFailures(next echo.HandlerFunc) echo.HandlerFunc {
	return func(ctx echo.Context) error {
		err := next(ctx)
		refused, _ := errors.AsType[*failure](err)
		if errors.Is(err, echo.ErrNotFound) {
			refused = &failure{Status: http.StatusNotFound, Message: "No such page", Details: "The links above lead to all of them."}
		}
		if refused == nil || ctx.Response().Committed {
			return err
		}
		if refused.challenge != "" {
			ctx.Response().Header().Set(echo.HeaderWWWAuthenticate, refused.challenge)
		}
		if strings.HasPrefix(refused.challenge, "Bearer") {
			return c.render(ctx, refused.Status, c.signInPage(ctx, refused))
		}
		return c.render(ctx, refused.Status, page{Template: "failure", Title: refused.Message, Data: refused})
	}
}

func (c console) render(ctx echo.Context, status int, p page) error {
	var body, whole bytes.Buffer
	if err := c.templates.ExecuteTemplate(&body, p.Template, p.Data); err != nil {
		return err
	}
	section, _, _ := strings.Cut(strings.TrimPrefix(ctx.Path()+"/", "/ui/"), "/")
	section = cmp.Or(map[string]string{"handle": "inventory", "subscription": "subscriptions"}[section], section)
	visitor, _ := ctx.Get(userKey).(user)
	err := c.templates.ExecuteTemplate(&whole, "layout", struct {
		page
		Section  string
		User     user
		HasToken bool
		Now      time.Time
		Body     template.HTML
	}{p, section, visitor, tokenOf(ctx) != "", time.Now(), template.HTML(body.String())}) // html/template has just escaped it
	if err != nil {
		return err
	}
	return ctx.HTMLBlob(status, whole.Bytes())
}
