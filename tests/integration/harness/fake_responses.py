"""Puts the scripts of fake_model.py behind the Responses API, and refuses what real ones do."""
import itertools

MEMBERS = {"model", "input", "tools", "store", "include", "reasoning", "max_output_tokens"}
ITEM_MEMBERS = {
    "message": ({"role", "content"}, {"type", "id", "status", "phase"}),
    "reasoning": ({"type", "id", "summary"}, {"encrypted_content", "content"}),
    "function_call": ({"type", "call_id", "name", "arguments"}, {"id", "status"}),
    "function_call_output": ({"type", "call_id", "output"}, set()),
}


class Refused(Exception):
    pass


def require(condition, message):
    if not condition:
        raise Refused(message)


class Responses:
    """`reasoning` is "encrypted" if it can be asked for, "bare" if it never is given, or None."""

    def __init__(self, manner, reasoning="encrypted"):
        self.manner = manner
        self.reasoning = reasoning
        self.numbers = itertools.count()
        self.led_by = {}  # the id of the reasoning before each other item
        self.stored = set()
        self.refusals = []

    def __call__(self, request):
        try:
            self.check(request)
        except Refused as refusal:
            self.refusals.append(str(refusal))
            return 400, {"error": {"type": "invalid_request_error", "message": str(refusal)}}
        _, reply = self.manner({
            "tools": [{"function": tool} for tool in request["tools"]],
            "messages": [{"role": "tool", "content": item["output"]}
                         for item in request["input"] if "output" in item]})
        return 200, {"object": "response", "status": "completed", "error": None,
                     "output": self.output(request, reply["choices"][0]["message"])}

    def check(self, request):
        require(not set(request) - MEMBERS, f"Unknown parameter: {set(request) - MEMBERS}")
        require(self.reasoning or not request.get("include"),
                "Encrypted content is not supported with this model.")
        for tool in request["tools"]:
            require("name" in tool, "Missing required parameter: 'tools[0].name'.")
            require(not tool.get("strict") or "additionalProperties" in tool["parameters"],
                    "'additionalProperties' is required to be supplied and to be false.")
        items = request["input"]
        for before, item, after in zip([{}, *items], items, [*items[1:], {}]):
            self.check_item(before, item, after)
        calls, outputs = ([item["call_id"] for item in items if item.get("type") == kind]
                          for kind in ("function_call", "function_call_output"))
        require(calls == outputs, "No tool output found for function call.")

    def check_item(self, before, item, after):
        needed, optional = ITEM_MEMBERS[item.get("type", "message")]
        require(needed <= set(item) <= needed | optional and None not in item.values(),
                f"Unknown or missing parameter in {item}")
        name = item.get("id")
        if item.get("type") == "reasoning":
            require(name in self.stored or item.get("encrypted_content") == f"sealed {name}",
                    "Items are not persisted when `store` is set to false.")
            require(self.led_by.get(after.get("id")) == name,
                    f"Item '{name}' was provided without its required following item.")
        elif name in self.led_by:
            require(self.led_by[name] == before.get("id"),
                    f"Item '{name}' was provided without its required 'reasoning' item.")

    def output(self, request, message):
        number = next(self.numbers)
        if "tool_calls" in message:
            item = {"type": "function_call", "id": f"fc_{number}", "call_id": f"call_{number}",
                    "status": "completed", **message["tool_calls"][0]["function"]}
        else:
            item = {"type": "message", "id": f"msg_{number}", "role": "assistant", "content": [
                {"type": "output_text", "text": message["content"], "annotations": []}]}
        if not self.reasoning:
            return [item]
        name = self.led_by[item["id"]] = f"rs_{number}"
        if request.get("store", True):
            self.stored.add(name)
        sealed = self.reasoning == "encrypted" and request.get("include")
        return [{"type": "reasoning", "id": name, "summary": [], "status": "completed",
                 "content": None, "encrypted_content": f"sealed {name}" if sealed else None}, item]
