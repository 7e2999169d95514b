package access

import (
	"errors"
	"net/http"
	"strings"

	"github.com/coreos/go-oidc/v3/oidc"

	"example.com/ncmp/internal/problem"
)

// BearerToken is "" for a request without one, or with one that no header could pass on.
func BearerToken(request *http.Request) string {
	scheme, token, _ := strings.Cut(request.Header.Get("Authorization"), " ")
	if token = strings.TrimSpace(token); !strings.EqualFold(scheme, "Bearer") || strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return ""
	}
	return token
}

func (g *Gate) byToken(request *http.Request) (*Caller, error) {
	raw := BearerToken(request)
	if raw == "" {
		return nil, unauthenticated("Send a token, as Authorization: Bearer.")
	}
	token, err := g.issuer.verify(request.Context(), raw)
	var claims map[string]any
	switch _, expired := errors.AsType[*oidc.TokenExpiredError](err); {
	case errors.Is(err, errNoKeys):
		return nil, problem.Unavailable("The token's issuer is unavailable", "Nothing was done. Send the request again later.")
	case expired:
		return nil, unauthenticated("The token has expired.")
	case err != nil || token.Claims(&claims) != nil:
		// The library's message may quote the token.
		return nil, unauthenticated("The token is not a JWT that is valid now, signed by %s, for the audience %s.", g.settings.Issuer, g.settings.Audience)
	}
	name, _ := claimAt(claims, g.settings.ClientClaim).(string)
	if !validName(name) {
		return nil, unauthenticated("The token's claim %s is not a client's name.", g.settings.ClientClaim)
	}
	caller := Caller{name: name}
	if listed := g.clients.Get().byName[name]; listed != nil {
		caller = listed.Caller
	}
	for _, role := range words(claimAt(claims, g.settings.RolesClaim)) {
		if role, ours := strings.CutPrefix(role, g.settings.RolePrefix); ours {
			caller.tokenRoles |= roleNamed(role)
		}
	}
	caller.roles |= caller.tokenRoles
	return &caller, nil
}

// claimAt follows a path such as realm_access.roles. Any name in it may hold dots too, as a Keycloak client's id can.
func claimAt(claims map[string]any, path string) any {
	if value, found := claims[path]; found {
		return value
	}
	for dot := strings.LastIndexByte(path, '.'); dot >= 0; dot = strings.LastIndexByte(path[:dot], '.') {
		if inner, ok := claims[path[:dot]].(map[string]any); ok {
			if value := claimAt(inner, path[dot+1:]); value != nil {
				return value
			}
		}
	}
	return nil
}

// words reads a list, or a text with spaces such as scope.
func words(claim any) (found []string) {
	if text, ok := claim.(string); ok {
		return strings.Fields(text)
	}
	list, _ := claim.([]any)
	for _, entry := range list {
		if word, ok := entry.(string); ok {
			found = append(found, word)
		}
	}
	return found
}
