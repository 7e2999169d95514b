package console

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/labstack/echo/v4"

	"example.com/ncmp/internal/apitypes"
)

const idSearchPath = "/ncmpInventory/v1/ch/searches"

// A rolloutForm has the devices that were ticked, or else the inventory's search.
type rolloutForm struct {
	Form    url.Values
	Search  search
	Ticked  []string
	Devices int
	Failed  *failure
}

func showRolloutForm(v visit, form url.Values, refusal error) (page, error) {
	data := rolloutForm{Form: form, Search: searchOf(form), Ticked: form["device"], Devices: len(form["device"])}
	var problem part[struct{}]
	problem.note(refusal)
	if data.Failed = problem.Failed; data.Devices == 0 {
		header, err := v.call(http.MethodPost, idSearchPath+"?limit=1&count=true", data.Search.body(), new([]string))
		if err != nil {
			return page{}, err
		}
		data.Devices = totalOf(header)
	}
	return page{Template: "rollout-form", Title: "New roll-out", Data: data, status: problem.status()}, nil
}

func newRollout(v visit) (page, error) {
	form := v.Request().URL.Query()
	if form.Has("all") {
		form.Del("device")
	} else if !form.Has("device") {
		return page{}, &failure{Status: http.StatusBadRequest, Message: "No device is chosen", Details: "Tick some in the inventory, or take all that match there."}
	}
	form.Set("waves", "1, 10%, 100%")
	form.Set("maxFailures", "1")
	return showRolloutForm(v, form, nil)
}

// planRollout writes to no device. The plan's own page starts it.
func planRollout(v visit) (page, error) {
	v.Request().Body = http.MaxBytesReader(v.Response(), v.Request().Body, 4<<20)
	if err := v.Request().ParseForm(); err != nil {
		return page{}, &failure{Status: http.StatusBadRequest, Message: "The form cannot be read", Details: "It takes up to 4 MiB."}
	}
	form := v.Request().PostForm
	body, err := rolloutRequest(v, form)
	var plan apitypes.Rollout
	if err == nil {
		// The same form sent twice makes one plan, and one that was edited makes another.
		key := fmt.Sprintf("%x", sha256.Sum256([]byte(form.Encode())))
		err = v.within(slowTimeout).withHeader("Idempotency-Key", key).post(rolloutsPath+"/plan", body, &plan)
	}
	if err != nil && form.Has("operation") {
		return showRolloutForm(v, form, err)
	}
	return v.redirect("/ui/rollouts/"+plan.RolloutID, err)
}

func rolloutRequest(v visit, form url.Values) (echo.Map, error) {
	switch {
	case form.Has("baseline"):
		return echo.Map{"mend": echo.Map{"baseline": form.Get("baseline")}}, nil
	case form.Has("version"):
		return echo.Map{"restore": echo.Map{"version": numberOrText(form.Get("version"))}, "targetIds": form["device"]}, nil
	}
	operation := echo.Map{"operation": form.Get("operation"), "resourceIdentifier": strings.TrimSpace(form.Get("resource"))}
	body := echo.Map{"operations": []echo.Map{operation}}
	var dataErr, searchErr error
	if form.Get("operation") != "delete" {
		operation["data"], dataErr = jsonField("The data", form.Get("data"))
	}
	for _, name := range []string{"soak", "approval", "onFailure", "comment"} {
		if text := strings.TrimSpace(form.Get(name)); text != "" {
			body[name] = text
		}
	}
	var waves []any
	for size := range strings.FieldsSeq(strings.ReplaceAll(form.Get("waves"), ",", " ")) {
		waves = append(waves, numberOrText(size))
	}
	body["waves"], body["maxFailures"] = waves, numberOrText(form.Get("maxFailures"))
	if check := strings.TrimSpace(form.Get("check")); check != "" {
		body["checks"] = []echo.Map{{"mustMatch": check}}
	}
	switch s := searchOf(form); {
	case form.Has("device"):
		body["targetIds"] = form["device"]
	case s.Plugin != "": // a targetQuery cannot name a plugin
		var ids json.RawMessage
		searchErr = v.post(idSearchPath, s.body(), &ids)
		body["targetIds"] = ids
	default:
		body["targetQuery"] = s.body()
	}
	return body, cmp.Or(dataErr, searchErr)
}

// numberOrText leaves it to the API to say what is wrong with a text.
func numberOrText(text string) any {
	if n, err := strconv.Atoi(text); err == nil {
		return n
	}
	return text
}
