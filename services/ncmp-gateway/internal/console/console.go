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

	"github.com/labstack/echo/v4"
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
}

type console struct {
	api       http.Handler
	templates *template.Template
}

// Mount adds /ui to the server whose API it shows.
func Mount(e *echo.Echo) {
	c := console{api: e, templates: template.Must(template.New("").Funcs(formats()).ParseFS(files, "pages/*.html"))}
	ui := e.Group("/ui", c.protect, c.showFailures)
	ui.GET("", c.show(overview))
	ui.GET("/", func(ctx echo.Context) error { return ctx.Redirect(http.StatusFound, "/ui") })
	ui.GET("/inventory", c.show(inventory))
	ui.GET("/handle", c.show(handle))
	ui.GET("/requests", c.show(requests))
	ui.GET("/requests/:id", c.show(request))
	ui.GET("/requests/:id/targets", c.show(targets))
	ui.POST("/requests/:id/cancel", c.act(cancelRequest))
	ui.GET("/subscriptions", c.show(subscriptions))
	ui.GET("/subscription", c.show(subscription))
	ui.GET("/previews", c.show(previews))
	ui.GET("/previews/:namespace/:id", c.show(preview))
	ui.GET("/dead-letters", c.show(deadLetters))
	ui.GET("/dead-letters/:id", c.show(deadLetter))
	ui.POST("/dead-letters/:id/replay", c.act(replayLetter))
	ui.POST("/sign-in", signIn)
	ui.POST("/sign-out", signOut)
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

func (c console) show(load func(visit) (page, error)) echo.HandlerFunc {
	return func(ctx echo.Context) error {
		p, err := load(visit{ctx, c.api})
		if err != nil {
			return err
		}
		return c.render(ctx, http.StatusOK, p)
	}
}

// act runs a form, and sends the browser on to the address that it returns.
func (c console) act(run func(visit) (string, error)) echo.HandlerFunc {
	return func(ctx echo.Context) error {
		next, err := run(visit{ctx, c.api})
		if err != nil {
			return err
		}
		return ctx.Redirect(http.StatusSeeOther, next)
	}
}

func (c console) showFailures(next echo.HandlerFunc) echo.HandlerFunc {
	return func(ctx echo.Context) error {
		err := next(ctx)
		refused, _ := errors.AsType[*failure](err)
		if errors.Is(err, echo.ErrNotFound) {
			refused = &failure{Status: http.StatusNotFound, Message: "No such page", Details: "The links above lead to all of them."}
		}
		if refused == nil {
			return err
		}
		if refused.challenge != "" {
			ctx.Response().Header().Set(echo.HeaderWWWAuthenticate, refused.challenge)
		}
		if strings.HasPrefix(refused.challenge, "Bearer") {
			return c.render(ctx, refused.Status, signInPage(ctx, refused))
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
	err := c.templates.ExecuteTemplate(&whole, "layout", struct {
		page
		Section  string
		SignedIn bool
		Body     template.HTML
	}{p, section, tokenOf(ctx) != "", template.HTML(body.String())}) // html/template has just escaped it
	if err != nil {
		return err
	}
	return ctx.HTMLBlob(status, whole.Bytes())
}
