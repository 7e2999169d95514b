package access

import (
	"cmp"

	ncmpv1 "example.com/ncmp/proto/ncmp/v1"
)

// Actor is what config-manager keeps of a caller, to act in its name later.
func (c *Caller) Actor() *ncmpv1.Actor {
	if c == nil {
		return nil
	}
	return &ncmpv1.Actor{Name: c.name, TokenRoles: c.tokenRoles.Names()}
}

// Recall returns an Actor with the rights that the clients file gives it now. Nobody can ask what became of its token's roles, so those stand.
func (g *Gate) Recall(actor *ncmpv1.Actor) *Caller {
	if g == nil {
		return nil
	}
	// A roll-out from before authentication was switched on has no name, and no rights.
	caller := Caller{name: cmp.Or(actor.GetName(), "anonymous")}
	if listed := g.clients.Get().byName[actor.GetName()]; listed != nil {
		caller = listed.Caller
	}
	for _, role := range actor.GetTokenRoles() {
		if g.settings.Mode == OIDC {
			caller.roles |= roleNamed(role)
		}
	}
	return &caller
}
