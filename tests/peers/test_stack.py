"""The real functions, deployed from template.yaml into MiniStack with IAM enforced."""

import json
import re
import subprocess
from urllib.parse import urlencode, urlsplit

import pytest
from standardwebhooks import Webhook

from clients import Api
from emulator import ROOT, STACK, environment, free_port, ministack, running, until

TENANTS = ["default", "bus", "inbound", "retry", "replay", "large", "sweep", "update", "erased", "console", "filter"]
ACCOUNT = "us-east-1:000000000000"
PARAMETERS = {
    "Architecture": "x86_64",
    "AllowTargets": ",".join(f"{tenant}=127.0.0.0/8" for tenant in TENANTS),
    "DirectTargets": f"arn:aws:sqs:{ACCOUNT}:direct,arn:aws:sns:{ACCOUNT}:direct",
}


@pytest.fixture(scope="module")
def aws(tmp_path_factory):
    with ministack(tmp_path_factory.mktemp("stack")) as emulator:
        emulator.deploy(emulator.package(), STACK, **PARAMETERS)
        yield emulator


@pytest.fixture(scope="module")
def api(aws):
    return Api(urlsplit(aws.endpoint).port, aws.admin_key(), f"{aws.resource('HttpApi')}.execute-api.localhost")


@pytest.fixture(autouse=True)
def nothing_goes_wrong_quietly(aws):
    """A missing right can hide behind a retry, or in a write that is only tried."""
    before = set(aws.log_lines())
    yield
    trouble = [line for line in aws.log_lines() if line not in before and re.search('"(ERROR|WARN)"|panicked', line)]
    assert [line for line in trouble if "was refused, and kept" not in line] == []


def test_a_published_event_is_delivered_signed(api, receiver):
    secret = api.webhook(url=receiver.url)["secret"]
    event = api.publish({"n": 9007199254740993})
    assert Webhook(secret).verify(*receiver.wait_for(1))["data"] == {"n": 9007199254740993}
    assert api.delivery(event, "delivered")["attemptCount"] == 1
    assert api.call("GET", "/api/events")["items"][0]["id"] == event
    assert api.send("GET", "/api/events")[0] == 401
    assert api.of("other").send("GET", "/healthz")[0] == 200


def test_the_console_signs_in_shows_pages_and_acts(api, receiver):
    api = api.of("console")
    webhook = api.webhook(name="Through the gateway", url=receiver.url, transform="[{{ type }}]")["id"]
    form = {"content-type": "application/x-www-form-urlencoded"}
    signed_in = api.exchange("POST", "/backend/sign-in", urlencode({"key": api.key}), form)
    browser = form | {"cookie": signed_in.getheader("set-cookie").split(";")[0]}
    for path in ["/backend", "/backend/dead-letters", "/backend/assets/console.css", "/backend/webhooks"]:
        status, page = api.send("GET", f"{path}?tenant=console", headers=browser)
        assert status == 200, path
    assert b"Through the gateway" in page
    token = re.search(rb'name="token" value="(\w+)"', page)[1]
    assert api.send("POST", f"/backend/webhooks/{webhook}/test?tenant=console", b"token=" + token, browser)[0] == 303
    assert receiver.wait_for(1)[0] == b'["webhooks.test"]'


def test_the_catalog_and_a_filter_work_under_the_functions_roles(api, receiver):
    api = api.of("filter")
    api.call("PUT", "/api/webhooks/events/counted", {"schema": {"type": "integer"}, "enforce": True})
    webhook = api.webhook(url=receiver.url, filter="data > 1")["id"]
    unwanted, wanted = api.publish(1, "counted"), api.publish(2, "counted")
    api.delivery(wanted, "delivered")
    assert until(lambda: api.call("GET", f"/api/events/{unwanted}")["filteredOut"]) == [webhook]
    api.call("DELETE", "/api/webhooks/events/counted")


def test_an_event_on_the_bus_is_delivered_or_kept(aws, api, receiver):
    secret = api.of("bus").webhook(url=receiver.url)["secret"]
    entry = {"EventBusName": STACK, "Source": "shop", "DetailType": "Order Paid"}
    details = [{"tenantId": "bus"}, {"tenantId": "not valid"}]
    aws.client("events").put_events(Entries=[entry | {"Detail": json.dumps(detail)} for detail in details])
    assert Webhook(secret).verify(*receiver.wait_for(1))["type"] == "Order_Paid"
    [refusal] = until(lambda: api.of("_platform").call("GET", "/api/webhooks/notifications")["items"])
    assert "detail.tenantId" in refusal["message"]


def test_a_providers_request_is_verified_forwarded_and_counted(api, receiver):
    api = api.of("inbound")
    api.webhook(url=receiver.url, payloadFormat="raw")
    path = urlsplit(api.source("token", "secret")["url"]).path
    headers = {"content-type": "application/octet-stream", "x-webhook-id": "1"}
    assert api.send("POST", path, b"", headers)[0] == 401
    body = b"\xff\x00" * 9000
    for duplicate in [False, True]:
        assert json.loads(api.send("POST", path + "?token=secret", body, headers)[1])["duplicate"] == duplicate
    assert receiver.wait_for(1)[0] == body
    until(lambda: api.call("GET", "/api/webhooks/stats")["delivered"])
    stats, receipts = api.call("GET", "/api/webhooks/stats"), api.call("GET", "/api/webhooks/receipts")["items"]
    assert (stats["received"], stats["rejected"]) == (1, 1) and stats["inboundLatencyMs"]["p99"] > 0
    assert [receipt["status"] for receipt in receipts] == ["completed", "rejected"]


def test_a_failure_is_retried_through_a_delayed_message(api, receiver):
    api, receiver.statuses = api.of("retry"), [503]
    api.webhook(url=receiver.url, retrySchedule=[2], rateLimitPerMinute=600)
    attempts = api.delivery(api.publish(1), "delivered")["attempts"]
    assert [attempt["responseStatus"] for attempt in attempts] == [503, 200]


def test_a_dead_letter_raises_an_alert_and_is_replayed(api, receiver):
    api, receiver.statuses = api.of("replay"), [400]
    api.call("PUT", "/api/webhooks/settings", {"alerts": {"deadLetterDepth": 0}})
    api.webhook(url=receiver.url)
    event = api.publish(1)
    assert api.delivery(event, "failed")["failureReason"] == "client_error"

    def kinds():
        return {it["kind"] for it in api.call("GET", "/api/webhooks/notifications")["items"]}

    until(lambda: kinds() == {"dead_letters", "alert_raised"}, 120)
    job = api.call("POST", "/api/webhooks/deliveries/replay")["id"]
    assert api.delivery(event, "delivered")["attempts"][1]["trigger"] == "replay"
    until(lambda: api.call("GET", f"/api/jobs/{job}")["status"] == "finished")


def blobs(aws):
    return aws.client("s3").list_objects_v2(Bucket=aws.resource("PayloadsBucket"))["KeyCount"]


def test_a_large_payload_goes_through_the_bucket_and_is_erased_from_it(aws, api, receiver):
    api, data, before = api.of("large"), 'ż"' * 400_000, blobs(aws)
    secret = api.webhook(url=receiver.url)["secret"]
    event = api.publish(data)
    assert Webhook(secret).verify(*receiver.wait_for(1))["data"] == data
    assert (api.delivery(event, "delivered")["payload"]["data"], blobs(aws)) == (data, before + 1)
    api.call("DELETE", f"/api/events/{event}")
    assert blobs(aws) == before


def test_a_tenant_is_erased_with_its_blobs(aws, api, receiver):
    api, before = api.of("erased"), blobs(aws)
    api.webhook(url=receiver.url)
    api.call("POST", "/api/keys", {"name": "k", "permissions": ["webhooks.view"]})
    api.delivery(api.publish("x" * 9000), "delivered")
    job = api.call("DELETE", "/api/tenants/erased")["id"]
    until(lambda: api.call("GET", f"/api/jobs/{job}")["status"] == "finished" and blobs(aws) == before)
    assert [api.call("GET", f"/api/{things}")["items"] for things in ["events", "webhooks", "keys"]] == [[], [], []]


def queue(aws, name):
    url = aws.client("sqs").create_queue(QueueName=name)["QueueUrl"]
    return url, f"arn:aws:sqs:{ACCOUNT}:{name}"


def assert_signed_message(aws, url, secret):
    [message] = until(
        lambda: aws.client("sqs").receive_message(QueueUrl=url, MessageAttributeNames=["All"]).get("Messages")
    )
    headers = {name: value["StringValue"] for name, value in message["MessageAttributes"].items()}
    assert Webhook(secret).verify(message["Body"], headers)["data"] == 1


def test_only_the_listed_queues_and_topics_are_reached_with_the_platforms_role(aws, api):
    (url, arn), sns = queue(aws, "direct"), aws.client("sns")
    topic = sns.create_topic(Name="direct")["TopicArn"]
    allow = {
        "Effect": "Allow",
        "Principal": {"Service": "sns.amazonaws.com"},
        "Action": "sqs:SendMessage",
        "Resource": arn,
    }
    aws.client("sqs").set_queue_attributes(QueueUrl=url, Attributes={"Policy": json.dumps({"Statement": [allow]})})
    sns.subscribe(TopicArn=topic, Protocol="sqs", Endpoint=arn, Attributes={"RawMessageDelivery": "true"})
    for strategy, config in [("sqs", {"queueArn": arn}), ("sns", {"topicArn": topic})]:
        secret = api.of(strategy).webhook(deliveryStrategy=strategy, strategyConfig=config)["secret"]
        api.of(strategy).delivery(api.of(strategy).publish(1), "delivered")
        assert_signed_message(aws, url, secret)

    api = api.of("unlisted")
    api.webhook(deliveryStrategy="sqs", strategyConfig={"queueArn": queue(aws, "unlisted")[1]})
    assert api.delivery(api.publish(1), "failed")["failureReason"] == "access_denied"


def test_a_customers_role_lets_in_its_own_tenant_alone(aws, api):
    owner, thief, (url, arn) = api.of("owner"), api.of("thief"), queue(aws, "customer")
    parameters = {"ExternalId": owner.call("GET", "/api/webhooks/settings")["externalId"], "TargetArn": arn}
    role = aws.deploy(ROOT / "infra/customer-role.yaml", "customer", SenderAccountId="0" * 12, **parameters)["RoleArn"]
    target = {"deliveryStrategy": "sqs", "strategyConfig": {"queueArn": arn, "roleArn": role}}
    webhook = owner.webhook(**target)
    tested = owner.call("POST", f"/api/webhooks/{webhook['id']}/test", {"data": 1})
    assert tested["status"] == "delivered", tested["attempts"][0]["errorMessage"]
    assert_signed_message(aws, url, webhook["secret"])
    owner.delivery(owner.publish(1), "delivered")
    thief.webhook(**target)
    assert thief.delivery(thief.publish(1), "failed")["failureReason"] == "access_denied"


def test_the_scheduled_sweep_sends_a_wake_that_is_overdue(aws, api, receiver):
    api, receiver.statuses = api.of("sweep"), [503]
    webhook = api.webhook(url=receiver.url, retrySchedule=[86400])["id"]
    event = api.publish(1)
    api.delivery(event, "pending")
    # The emulator has no clock to move, so the day is taken off the item's entry in the index.
    dynamodb, table = aws.client("dynamodb"), aws.resource("StateTable")
    [item] = [it for it in dynamodb.scan(TableName=table)["Items"] if it["pk"]["S"].startswith(f"d#sweep#{webhook}")]
    dynamodb.put_item(TableName=table, Item=item | {"due": {"N": "1"}, "wakeAt": {"N": "1"}})
    assert api.delivery(event, "delivered", 150)["attemptCount"] == 2


def test_cargo_lambda_runs_every_function_on_its_sample_event(aws, api, receiver):
    api, port = api.of("default"), free_port()
    names = {"PLATFORM_KEY": api.key, "SOURCE_SECRET": "secret", "SOURCE_ID": api.source("token", "secret")["id"]}
    names["WEBHOOK_ID"] = api.webhook(url=receiver.url)["id"]
    aws.write_variables(aws.folder / "env")
    address = ["--invoke-address", "127.0.0.1", "--invoke-port", str(port)]
    watch = ["cargo", "lambda", "watch", "--ignore-changes", "--env-file", str(aws.folder / "env"), *address]
    with running(watch, {}, port, aws.folder / "watch.log"):
        for sample in sorted((ROOT / "infra/events").iterdir()):
            event = sample.read_text()
            for name, value in names.items():
                event = event.replace(name, json.dumps(value)[1:-1])
            invoke = ["cargo", "lambda", "invoke", f"hookloft-{sample.stem}", "--data-ascii", event, *address]
            answer = json.loads(subprocess.check_output(invoke, cwd=ROOT, env=environment({}), timeout=900))
            assert answer.get("statusCode") in (200, 202) or answer == {"batchItemFailures": []}, (sample, answer)
        assert Api(port, api.key).call("GET", f"/api/webhooks/{names['WEBHOOK_ID']}")["url"] == receiver.url
    receiver.wait_for(4)
    types = {json.loads(body)["type"] for body, _ in receiver.requests}
    assert types == {"order.paid", "order.refunded", "order.shipped", "inbound.src.lead.created"}


def test_an_update_of_the_stack_keeps_the_data(aws, api, receiver):
    api = api.of("update")
    webhook = api.webhook(url=receiver.url, status="paused")
    event = api.publish("x" * 9000)
    api.delivery(event, "held")
    aws.deploy(aws.folder / "template.yaml", STACK, **PARAMETERS, RetentionDays="14", DeliveryConcurrency="20")
    function = aws.client("lambda").get_function_configuration(FunctionName=aws.resource("ApiFunction"))
    assert function["Environment"]["Variables"]["HOOKLOFT_RETENTION_DAYS"] == "14"
    api.call("PUT", f"/api/webhooks/{webhook['id']}", {"status": "active"})
    assert Webhook(webhook["secret"]).verify(*receiver.wait_for(1))["data"] == "x" * 9000
    api.delivery(api.publish(1), "delivered")


def test_metrics_are_logged_in_the_embedded_format(aws, api):
    api.of("metrics").send("POST", urlsplit(api.of("metrics").source("token", "secret")["url"]).path)
    line = json.loads(until(lambda: next((it for it in aws.log_lines() if '"Rejected"' in it), None)))
    [directive] = line["_aws"]["CloudWatchMetrics"]
    assert (directive["Dimensions"], line["Stack"]) == ([["Stack"]], STACK)
    assert all(line[metric["Name"]] > 0 for metric in directive["Metrics"])
