MARKUP = '<img src=x onerror="alert(1)">'


def test_a_sentence_shows_its_entities_their_neighbours_and_the_prediction(browser, start, served):
    page, faults = browser.new_page(), []
    page.on("pageerror", lambda error: faults.append(error))
    page.goto(str(start(token="sesame").base_url))
    page.fill("#token", "sesame")
    page.press("#token", "Enter")
    page.fill("#text", text := f"😀 {MARKUP} [[Ansa]]在青岚镇")
    page.press("#text", "Enter")
    page.wait_for_selector("#prediction")
    assert page.locator("#entities mark").all_inner_texts() == ["Ansa", "青岚镇"]
    assert page.inner_text("#entities .text") == f"😀 {MARKUP} Ansa在青岚镇"
    nearest = served.similar("Ansa", among="entities", top=1)[0]
    assert page.inner_text("#entities td") == nearest.name
    assert page.inner_text("#prediction h3") == served.predict("home", text).label
    assert (page.locator("img").count(), faults) == (0, [])


def test_the_printed_link_unlocks_the_page_and_leaves_no_token_in_the_address(browser, start):
    page, url = browser.new_page(), str(start(token="sesame").base_url)
    page.goto(f"{url}/#token=sesame")
    page.wait_for_selector("#ask")
    assert page.url == f"{url}/"
